// Sends forms to the API, and says what came of them. Users' text enters the page only through textContent.

/** Gives the answer, or throws an Error that has the API's `problems`. */
export async function post(path, body) {
  const headers = { "Content-Type": "application/json", "Tidebell-Console": "1" };
  const response = await fetch(`/api/${path}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("Tidebell does not answer. Check that it is running, and try again.");
  });
  if (response.status === 401) throw new Error("Your session has ended. Sign in again in another tab, and try again.");
  const answer = await response.json().catch(() => ({ message: `Tidebell answered ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.message), { problems: answer.problems });
  return answer;
}

/** The form's `data-given`, with its filled fields on top. A name is a path such as `a.b`, and `a[]` is a list. */
export function bodyOf(form) {
  const body = JSON.parse(form.dataset.given ?? "{}");
  for (const field of form.querySelectorAll("[name]:enabled")) {
    if (field.value === "" || (["checkbox", "radio"].includes(field.type) && !field.checked)) continue;
    const path = field.name.replace("[]", "").split(".");
    const key = path.pop();
    const parent = path.reduce((outer, part) => (outer[part] ??= {}), body);
    let value = field.value;
    if ("json" in field.dataset) value = JSON.parse(value);
    if ("list" in field.dataset) value = value.split(",");
    parent[key] = field.name.endsWith("[]") ? [...(parent[key] ?? []), value] : value;
  }
  return body;
}

/** Runs `send` once at a time, and shows its failure in the form. */
export async function submitting(form, send) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const alert = form.querySelector("[role=alert]");
  try {
    await send();
    if (alert) alert.hidden = true;
  } catch (error) {
    if (!alert) return toast(error.message);
    alert.textContent = error.message;
    alert.hidden = false;
  } finally {
    form.ariaBusy = null;
  }
}

/** Calls `ask` now and shortly after each edit, and `show` with the answer to the newest question only. */
export function whileEditing(form, ask, show) {
  let timer, asked;
  const update = async () => {
    const mine = (asked = ask());
    const [answer, error] = await mine.then((it) => [it, null], (it) => [null, it]);
    if (mine === asked) show(answer, error);
  };
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(update, 250);
  });
  update();
}

export function outcomeOf(answer) {
  if (!answer.changes) return answer.message;
  if (answer.pending.length) return "Saved. The edit is pending until no workflow in production uses the schedule.";
  if (!answer.changes.length) return "Nothing changed.";
  return `Apply ${answer.version} is ${answer.in_force ? "in force" : "in the log, but the schedule service is away"}.`;
}

export function localTime(time, timeZone = document.documentElement.dataset.zone) {
  const date = new Date(time);
  const day = { weekday: "short", day: "numeric", month: "short", year: "numeric" };
  const clock = { hour: "2-digit", minute: "2-digit", second: date.getSeconds() ? "2-digit" : undefined };
  return date.toLocaleString("en-GB", { ...day, ...clock, timeZone });
}

let fading;
export function toast(message) {
  const element = document.getElementById("toast");
  element.textContent = message.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => localTime(time));
  element.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (element.hidden = true), 7000);
}

/** The next page shows the message. */
export function go(address, message) {
  if (message) sessionStorage.setItem("toast", message);
  location.assign(address);
}

export function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}
