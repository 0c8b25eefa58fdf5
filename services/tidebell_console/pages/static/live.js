// Keeps the parts of a page that are marked `data-live` up to date, without moving the focus or closing what is open.

const PAUSE_MS = 2000;

export async function fetchPage(address) {
  const response = await fetch(address);
  if (new URL(response.url).pathname === "/sign-in") location.reload();
  return { ok: response.ok, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

export async function refresh() {
  const { ok, page } = await fetchPage(location.href).catch(() => ({ ok: false }));
  document.getElementById("stale").hidden = ok;
  // What a person is about to confirm must not change under them.
  if (!ok || document.querySelector("dialog[open]")) return;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) patch(region, fresh);
  }
}

/** A hidden tab asks nothing, and a slow answer makes the next question wait ten times as long. */
export async function keepLive() {
  for (let pause = PAUSE_MS; document.querySelector('[data-live=""]'); ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden || document.querySelector("dialog[open]") || !getSelection().isCollapsed) continue;
    const began = performance.now();
    await refresh();
    pause = Math.min(30000, Math.max(PAUSE_MS, 10 * (performance.now() - began)));
  }
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element) || old.nodeName === "DIALOG") return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const had = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    // An element is looked for further on, so that a notice that comes or goes leaves the rest in place.
    const index = had.findIndex((it, n) => kindOf(it) === kindOf(child) && (n === 0 || child instanceof Element));
    if (index < 0) {
      old.insertBefore(child, had[0] ?? null);
    } else {
      had.splice(0, index).forEach((it) => it.remove());
      patch(had.shift(), child);
    }
  }
  had.forEach((it) => it.remove());
}

const kindOf = (node) => `${node.nodeName} ${node.classList?.[0]}`;
