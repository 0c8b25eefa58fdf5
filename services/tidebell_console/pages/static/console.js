// What every page does: dialogs, forms that go to the API, and the reader's time zone.
import { bodyOf, element, go, outcomeOf, post, submitting, toast } from "./api.js";
import { fetchPage, keepLive, refresh } from "./live.js";

document.addEventListener("click", async (event) => {
  const target = event.target.closest("[data-opens], [data-closes], [data-dialog], #zone");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (target.id === "zone") {
    useZone(document.documentElement.dataset.zone === "UTC" ? ownZone : "UTC");
  } else if ("opens" in target.dataset) {
    target.nextElementSibling.showModal();
  } else if ("closes" in target.dataset) {
    target.closest("dialog") ? target.closest("dialog").close() : history.back();
  } else {
    await openInDialog(target.getAttribute("href"));
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  submitting(form, async () => {
    const body = bodyOf(form);
    const answer = await post(form.dataset.api, body);
    if (form.dataset.then) {
      const values = { ...body, ...answer.result };
      return go(form.dataset.then.replace(/\{(\w+)\}/, (_, key) => encodeURIComponent(values[key])), outcomeOf(answer));
    }
    for (const dialog of [...document.querySelectorAll("dialog[open]")].reverse()) dialog.close();
    form.reset();
    answer.secret ? showSecret(answer.secret) : toast(outcomeOf(answer));
    await refresh();
  });
});

async function openInDialog(address) {
  const { page } = await fetchPage(address);
  const dialog = element("dialog", "");
  dialog.ariaLabel = page.title;
  dialog.append(...page.querySelector("main").children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

function showSecret(secret) {
  document.querySelector("#secret code").textContent = secret;
  document.getElementById("secret").hidden = false;
}

const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

function useZone(zone) {
  document.cookie = `tidebell_zone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax`;
  const shown = document.getElementById("zone") && document.documentElement.dataset.zone;
  if (shown && shown !== zone && document.cookie.includes("tidebell_zone=")) location.reload();
}

if (!document.cookie.includes("tidebell_zone=")) useZone(ownZone);
document.getElementById("zones")?.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
document.querySelector(".sidebar [aria-current]")?.parentElement.scrollTo({
  left: document.querySelector(".sidebar [aria-current]").offsetLeft - 120,
});
if (sessionStorage.getItem("toast")) toast(sessionStorage.getItem("toast"));
sessionStorage.removeItem("toast");
keepLive();
