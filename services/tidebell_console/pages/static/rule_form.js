// The form for a schedule or a time range: shows the parts that apply, previews the rule, and saves it.
import { bodyOf, element, go, localTime, outcomeOf, post, submitting, whileEditing } from "./api.js";

const form = document.getElementById("rule");

function showChosenParts() {
  for (const part of form.querySelectorAll("[data-if]")) {
    const [choice, values] = part.dataset.if.split(": ");
    part.disabled = !values.split(" ").includes(form.querySelector(`[name=${choice}]:checked`).value);
  }
}

function showPreview(preview, error) {
  const english = document.getElementById("english");
  english.className = error ? "problem" : "";
  english.textContent = error?.message.replaceAll("ranges.rule.", "") ?? preview.rule;
  const times = (preview?.times ?? []).map(({ time, end, event_type, range }) => {
    const item = element("li", localTime(time, preview.time_zone));
    if (end) item.append(element("small", `until ${localTime(end, preview.time_zone)}`));
    if (range) item.append(element("small", `${event_type} · ${range}`));
    return item;
  });
  if (preview && !times.length) times.push(element("li", "All its times are past.", "muted"));
  document.getElementById("times").replaceChildren(...times);
}

async function save() {
  const { name, rule, timetable, base, now, reason } = bodyOf(form);
  const answer = timetable
    ? await post("timetables/edit", { timetable, ranges: { [name]: rule }, base, reason })
    : await post("applies", { definitions: { schedules: { [name]: rule } }, origin: "console", base, now, reason });
  const query = new URLSearchParams({ name: timetable ?? name });
  go(`/${timetable ? "timetables" : "schedules"}/show?${query}`, outcomeOf(answer));
}

form.addEventListener("input", showChosenParts);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  submitting(form, save);
});
showChosenParts();
whileEditing(form, () => post("previews", bodyOf(form)), showPreview);
