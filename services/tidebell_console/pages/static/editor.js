// The YAML editor: numbers the lines, and shows what a dry run finds at the lines where it finds it.
import { bodyOf, element, post, whileEditing } from "./api.js";

const form = document.getElementById("editor");
const gutter = document.getElementById("gutter");
const text = form.elements.yaml;
let faulty = new Set();

function numberLines() {
  const numbers = document.createDocumentFragment();
  text.value.split("\n").forEach((_, n) => numbers.append(element("span", n + 1, faulty.has(n + 1) ? "faulty" : "")));
  gutter.replaceChildren(numbers);
  gutter.scrollTop = text.scrollTop;
}

function selectLine(number) {
  const lines = text.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  text.focus();
  text.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
  text.scrollTop = gutter.children[0].offsetHeight * (number - 4);
}

function fault({ line, message }) {
  if (!line) return element("li", message, "problem");
  const item = element("li", "");
  const button = Object.assign(element("button", `Line ${line}: ${message}`, "problem"), { type: "button" });
  button.addEventListener("click", () => selectLine(line));
  item.append(button);
  return item;
}

function effects({ changes, warnings, occurrences }) {
  const lines = [
    ...changes.map(({ action, kind, name }) => `${name} (${kind.replace("_", " ").slice(0, -1)}) would be ${action}.`),
    ...occurrences.map((it) => `${it.schedule} gains ${it.gained} and loses ${it.lost} in the next 35 days.`),
  ];
  return [
    element("li", changes.length ? "It is sound." : "It is sound, and changes nothing.", "notice completed"),
    ...warnings.map(({ path, message }) => element("li", `${path.at(-1)}: ${message}`, "notice")),
    ...lines.slice(0, 20).map((line) => element("li", line)),
  ];
}

function showFindings(answer, error) {
  const problems = !error ? [] : error.problems?.length ? error.problems : [error];
  faulty = new Set(problems.map((problem) => problem.line));
  document.getElementById("findings").replaceChildren(...(error ? problems.map(fault) : effects(answer)));
  numberLines();
}

text.addEventListener("input", numberLines);
text.addEventListener("scroll", () => (gutter.scrollTop = text.scrollTop));
numberLines();
whileEditing(form, () => post("applies", { ...bodyOf(form), dry_run: true }), showFindings);
