// Selecting alarms and acting on them, by mouse and by keyboard.
import { all, one, refresh } from "./live.js";

const ASKS_FIRST = ["comment", "mask", "clear"];
const unique = (boxes) => [...new Set(boxes.map((box) => box.value))];
const focusedRow = () => document.activeElement.closest("[data-row]");

// What is ticked; failing that, for the keyboard, the row that has the focus.
function chosen(orFocused) {
  const incidents = all("input[name=incident]:checked");
  let boxes = all("input[name=root]:checked").filter((box) => !box.closest(".incident:has(h2 :checked)"));
  if (orFocused && !boxes.length && !incidents.length && focusedRow()?.matches(":not([data-inherited])")) {
    boxes = all("input[name=root]", focusedRow());
  }
  const roots = unique(boxes);
  return {
    orders: [...unique(incidents).map((incident) => ({ incident })), ...(roots.length ? [{ roots }] : [])],
    count: incidents.reduce((sum, box) => sum + Number(box.dataset.size), roots.length),
  };
}

function showSelection() {
  const { count } = chosen();
  for (const button of all("[data-action]")) button.disabled = !count;
  if (one("#chosen")) one("#chosen").textContent = count ? `${count} ✓` : "";
}

function selectNone() {
  for (const box of all("input:checked:not([hidden])")) box.checked = false;
  showSelection();
}

function ask(action, title) {
  const dialog = one("#ask");
  const form = one("form", dialog);
  form.reset();
  form.text.required = action === "comment";
  one("#period").hidden = action !== "mask";
  one("h2", dialog).textContent = title;
  dialog.returnValue = "";
  dialog.showModal();
  const answers = () => ({ text: form.text.value, period: (action === "mask" && form.period.value) || null });
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue && answers())));
}

let fading;
function tell(text, seconds) {
  Object.assign(one("#toast"), { textContent: text, hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => (one("#toast").hidden = true), seconds * 1000);
}

async function act({ action, name }) {
  const { orders, count } = chosen(true);
  const answers = count && (ASKS_FIRST.includes(action) ? await ask(action, `${name} × ${count}`) : {});
  if (!answers) return;
  const results = [];
  try {
    for (const order of orders) {
      const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ ...order, ...answers }) };
      const answer = await (await fetch(`/api/v1/${action}`, request)).json();
      results.push(...(answer.detail ? [{ cause: answer.detail }] : answer));
    }
  } catch {
    results.push({ cause: one("#toast").dataset.failed });
  }
  const problems = results.filter((result) => result.cause).map(({ element, cause }) => (element ? `${element}: ${cause}` : cause));
  const done = results.length - problems.length;
  tell([`${name}: ${done} / ${results.length}`, ...problems.slice(0, 5)].join("\n"), problems.length ? 12 : 3);
  if (!problems.length) selectNone();
  await refresh();
}

function move(step) {
  const rows = all("[data-row]");
  for (const row of rows) delete row.dataset.inherited;
  rows[focusedRow() ? rows.indexOf(focusedRow()) + step : 0]?.focus();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  x: () => focusedRow() && one("input", focusedRow())?.click(),
  "/": () => one("input[name=search]")?.focus(),
  "?": () => one("#keys")?.showModal(),
  Escape: selectNone,
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || one("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox], [type=range]), select")) return key === "Escape" && target.blur();
  if (key === "Enter" && target.matches("[data-row]")) return one("a.element", target).click();
  const button = one(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!KEYS[key] && !button) return;
  event.preventDefault();
  if (button) act(button.dataset);
  else KEYS[key]();
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  const row = target.closest("[data-row]");
  if (button) act(button.dataset);
  else if (row && !target.closest("a, input") && getSelection().isCollapsed) one("input", row)?.click();
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "all") for (const box of all("input[name=root]")) box.checked = target.checked;
  showSelection();
});
document.addEventListener("swapped", showSelection);
showSelection();
