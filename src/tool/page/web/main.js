// Reads the page's data, draws it, and on a served page fetches it again and again.

import { choices, choose } from "./choices.js";
import { drawDistribution } from "./distribution.js";
import { byId, fill, html, printable } from "./dom.js";
import { drawHistory } from "./history.js";
import { drawIcicle } from "./icicle.js";
import { drawLists } from "./lists.js";
import { drawTable } from "./table.js";
import { treeOf } from "./tree.js";
import { duration, whole } from "./units.js";

const mostStuckNotices = 3;
const fetchTimeoutMs = 10000;

/**
 * @param {Document} source
 * @returns {Page}
 */
function dataIn(source) {
  return JSON.parse(source.getElementById("data")?.textContent ?? "");
}

let page = dataIn(document);
let unreachable = false;
// A redraw between a press and its release would swallow the click.
let pressing = false;

/** @param {Snapshot} snapshot */
function stuckNotices(snapshot) {
  // The innermost scopes say what a hang is waiting for, so they come first.
  const stuck = snapshot.open
    .filter((call) => call.stuck)
    .sort((a, b) => b.path.split("/").length - a.path.split("/").length);
  const texts = stuck.slice(0, mostStuckNotices).map(({ path, label, thread, age_ns }) => {
    const item = label === null ? "" : ` "${label}"`;
    return `Stuck for ${duration(age_ns)}: ${path}${item}, thread ${thread}`;
  });
  if (stuck.length > texts.length) texts.push(`${whole(stuck.length - texts.length)} more stuck`);
  return texts.map((text) => html("p", { class: "notice stuck" }, [text]));
}

/** @param {View | undefined} view */
function drawNotices(view) {
  const texts = [...(view?.notices ?? []), ...page.problems];
  if (unreachable) texts.unshift("The server does not answer. These are its last figures.");
  if (!view) texts.push("No daemon is publishing. Start one with LATMET=publish=on.");
  const faults = ["misuse", "overflow", "failures"].flatMap((key) => {
    const count = view?.snapshot.health[key];
    return count ? [`${key} ${whole(count)}`] : [];
  });
  if (faults.length > 0)
    texts.push(`Some calls may be missing or misplaced: ${faults.join(", ")}.`);
  fill(byId("notices"), [
    ...(view ? stuckNotices(view.snapshot) : []),
    ...texts.map((text) => html("p", { class: "notice" }, [text])),
  ]);
}

/** @param {View | undefined} view */
function drawHeader(view) {
  document.title = view ? `${printable(view.name)} - latmet` : "latmet";
  fill(byId("name"), [view?.name ?? ""]);
  fill(byId("facts"), [view?.facts.join(" · ") ?? ""]);
  byId("pause").hidden = page.refresh_ms === 0;
  byId("pause").setAttribute("aria-pressed", String(choices.paused));
  byId("flat").setAttribute("aria-pressed", String(choices.flat));

  const menu = byId("daemon");
  const options = page.views.map((each) =>
    html("option", { value: each.name, selected: each === view }, [each.name]),
  );
  menu.hidden = options.length < 2;
  // Replacing the options would close the menu under the reader's hand.
  if (menu.textContent !== options.map((option) => option.textContent).join("")) {
    fill(menu, options);
  }
}

/**
 * The chosen row, or else the one that took most time.
 * @param {Row[]} rows
 */
function selectedRow(rows) {
  const chosen = rows.find((row) => row.path === choices.selectedPath);
  return (
    chosen ?? rows.filter((row) => row.count).sort((a, b) => (b.total ?? 0) - (a.total ?? 0))[0]
  );
}

/** @param {View} view */
function drawView(view) {
  const tree = treeOf(view.table.rows);
  const row = selectedRow(view.table.rows);
  const timer = view.snapshot.timers.find(({ path }) => path === row?.path);
  // The plots measure their sections, so the layout is settled first.
  byId("percentiles").hidden = view.history.length === 0;
  byId("self-time").hidden = view.history.length === 0;
  drawIcicle(tree, row);
  drawTable(view.table.rows, tree, row);
  drawLists(view.snapshot, timer);
  drawDistribution(row, timer);
  drawHistory(view, row);
}

function draw() {
  const focusKey = document.activeElement?.getAttribute("data-key");
  const view = page.views.find(({ name }) => name === choices.daemon) ?? page.views[0];
  drawHeader(view);
  drawNotices(view);
  byId("view").hidden = !view;
  if (view) drawView(view);
  if (!focusKey) return;
  const focused = document.querySelector(`[data-key="${CSS.escape(focusKey)}"]`);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

async function fetchPage() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(fetchTimeoutMs) });
    return dataIn(new DOMParser().parseFromString(await response.text(), "text/html"));
  } catch {
    return null;
  }
}

function isHeld() {
  return choices.paused || pressing || document.hidden || getSelection()?.type === "Range";
}

async function refresh() {
  const fetched = isHeld() ? page : await fetchPage();
  if (fetched !== page && !isHeld()) {
    unreachable = fetched === null;
    page = fetched ?? page;
    draw();
  }
  scheduleRefresh();
}

function scheduleRefresh() {
  // A served page that was saved has no server to ask.
  if (page.refresh_ms > 0 && location.protocol !== "file:") {
    setTimeout(refresh, page.refresh_ms);
  }
}

/** @param {Event} event */
function enteredIn(event) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (event.target).value;
}

byId("daemon").addEventListener("change", (event) => choose({ daemon: enteredIn(event) }));
byId("filter").addEventListener("input", (event) => choose({ filter: enteredIn(event) }));
byId("flat").addEventListener("click", () => choose({ flat: !choices.flat }));
byId("pause").addEventListener("click", () => choose({ paused: !choices.paused }));
for (const type of ["pointerdown", "pointerup", "pointermove", "pointercancel"]) {
  addEventListener(type, (event) => {
    pressing = /** @type {PointerEvent} */ (event).buttons !== 0;
  });
}
document.addEventListener("choice", draw);
addEventListener("resize", draw);
draw();
scheduleRefresh();
