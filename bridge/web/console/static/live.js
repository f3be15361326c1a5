// Keeps the page current by fetching its own address and swapping the parts that have changed.
export const one = (selector, root = document) => root.querySelector(selector);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const shown = new Map(all("[data-live]").map((part) => [part.dataset.live, part.outerHTML]));
let tag = "";
let latest = 0;
let pressed = false;

// A part that is swapped under a pressed pointer loses the click or the drag.
addEventListener("pointerdown", () => (pressed = true));
for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(name, () => (pressed = false));

export function go(changes) {
  const url = new URL(location);
  for (const [name, value] of Object.entries({ ...changes, page: "", cursor: "" })) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
  return refresh();
}

export async function refresh() {
  const turn = ++latest;
  let answering = false;
  try {
    const response = await fetch(location.href, { headers: { "If-None-Match": tag }, signal: AbortSignal.timeout(5000) });
    if (response.redirected) return location.reload();
    answering = response.status < 500;
    if (answering && response.status !== 304) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (turn === latest && !pressed && swap(page)) tag = response.headers.get("ETag");
    }
  } catch {
    answering = false;
  }
  one("#offline").hidden = answering;
  document.body.classList.toggle("offline", !answering);
}

// Returns false if a part had to be left for later.
function swap(page) {
  const parts = all("[data-live]", page);
  const ticked = new Set(all("input:checked").map((box) => `${box.name} ${box.value}`));
  const row = document.activeElement.closest("[data-row]");
  const keys = all("[data-row]").map((each) => each.dataset.row);
  // If the current row has gone, the one before it takes the focus, so that `j` leads to the one that was next.
  const nearest = row ? keys.slice(0, keys.indexOf(row.dataset.row) + 1).reverse() : [];
  const focused = document.activeElement.id;
  const anchors = scrollY ? all("[data-row]").map((each) => [each.dataset.row, each.getBoundingClientRect().top]) : [];
  let whole = true;
  if (parts.some((part) => !shown.has(part.dataset.live))) {
    one("main").replaceWith(one("main", page));
    for (const part of all("main [data-live]")) shown.set(part.dataset.live, part.outerHTML);
  }
  for (const part of parts.filter((each) => shown.get(each.dataset.live) !== each.outerHTML)) {
    if (part.dataset.live === "slider" && focused === "exact") {
      whole = false;
      continue;
    }
    shown.set(part.dataset.live, part.outerHTML);
    one(`[data-live="${part.dataset.live}"]`).replaceWith(part);
  }
  for (const box of all("input[name=root], input[name=incident]")) box.checked ||= ticked.has(`${box.name} ${box.value}`);
  const rowOf = (key) => one(`[data-row="${CSS.escape(key)}"]`);
  if (document.activeElement === document.body) {
    const target = row ? nearest.map(rowOf).find(Boolean) : focused && one(`#${focused}`);
    target?.focus?.({ preventScroll: true });
    // Nobody chose that row, so no key acts on it until they move.
    if (row && target && (target.dataset.row !== row.dataset.row || "inherited" in row.dataset)) target.dataset.inherited = "";
  }
  const [key, top] = anchors.find(([each, at]) => at > 0 && rowOf(each)) ?? [];
  if (key) scrollBy(0, rowOf(key).getBoundingClientRect().top - top);
  document.dispatchEvent(new Event("swapped"));
  return whole;
}
