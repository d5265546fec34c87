// Reads the page's data and draws it. A served page then asks the server for new data at intervals.

import {
  addressOf,
  choices,
  choose,
  queryForServer,
  readAddress,
  showChoicesOf,
  subjectOf,
} from "./choices.js";
import { drawDistribution } from "./distribution.js";
import {
  button,
  byId,
  fill,
  html,
  isolated,
  keepingPlace,
  printable,
  server,
  worded,
} from "./dom.js";
import { typedFilter } from "./filter.js";
import { drawHistory, layOutHistory } from "./history.js";
import { drawIcicle } from "./icicle.js";
import { drawLists } from "./lists.js";
import { drawAlarms, drawProcesses, drawServices, stateText } from "./services.js";
import { drawTable } from "./table.js";
import { dateAndTime, grouped, whole } from "./units.js";

const fetchTimeoutMs = 10000;

/** @type {Page} */
let page = JSON.parse(byId("data").textContent ?? "");
// A served page that the reader has saved to a file has no server to ask.
const isSaved = page.refresh_ms > 0 && location.protocol === "file:";
const isServed = page.refresh_ms > 0 && !isSaved;
const filterInput = /** @type {HTMLInputElement} */ (byId("filter"));
let isPaused = false;
/** Why the figures cannot be renewed; empty if they can. */
let trouble = "";
/** The choices that the figures on the page answer, from queryForServer(). */
let shownQuery = "";
let isPrinting = false;
let isAsking = false;
/** Whether the next request should bring new figures, and not just another view of these. */
let isDue = false;
let isRefreshPlanned = false;

/** @param {View} view */
function factsOf({ summary, facts }) {
  const figures = [];
  if (summary.rate !== "-") figures.push(`${grouped(summary.rate)} calls a second`);
  if (summary.p99 !== "-") figures.push(`p99 ${summary.p99}`);
  if (summary.has_failed) figures.push(`${summary.error_ratio} failed`);
  const main = figures.length > 0 ? `${summary.row}: ${figures.join(", ")}` : "";
  return [stateText(summary), main, ...facts].filter((fact) => fact !== "");
}

function drawHeader() {
  const { view, services, alarms } = page;
  const name = view?.summary.service;
  // The title names the worst alarm, so that it shows on the browser's tab.
  const worst = alarms.items.find(
    ({ kind, is_current }) => is_current || kind === view?.summary.state,
  );
  const kind = trouble && isServed ? "no answer" : worst?.kind;
  document.title = `${kind ? `(${kind}) ` : ""}${name ? `${printable(name)} - ` : ""}latmet`;
  fill("name", name ? [isolated(name)] : []);
  const facts = view ? factsOf(view) : [`${dateAndTime(page.time_ms)} UTC`];
  fill("facts", worded(facts.join(" · ")));

  const controls = page.windows.map((window) => {
    const pressed = { "aria-pressed": String(window === choices.window) };
    return button(`window ${window}`, pressed, [window], () => choose({ window }));
  });
  const pause = () => {
    isPaused = !isPaused;
    draw();
    isDue = true;
    refresh();
  };
  const attributes = { "aria-pressed": String(isPaused), disabled: server.isLost && !isPaused };
  controls.push(button("pause", attributes, ["Pause"], pause));
  if (choices.service) {
    const text = `All services (${whole(services.count)})`;
    controls.unshift(html("a", { id: "all", href: !server.isLost && addressOf("") }, [text]));
  }
  fill("controls", isServed ? controls : []);
  byId("flat").setAttribute("aria-pressed", String(choices.flat));
  for (const id of ["flat", "filter"]) byId(id).toggleAttribute("disabled", server.isLost);

  const cause = trouble || (isPaused && "Paused");
  const held = `${cause}. These are the figures of ${dateAndTime(page.time_ms)} UTC.`;
  fill("held", cause ? [html("p", { class: "notice" }, [held])] : []);
}

function chosenDetail() {
  const details = page.view?.details ?? [];
  const passes = typedFilter();
  const chosen = details.find(({ path }) => path === choices.row);
  return chosen ?? details.find(({ path }) => passes(path)) ?? details[0];
}

function drawPlots() {
  if (!page.view) return;
  const detail = chosenDetail();
  drawDistribution(page.view, detail);
  drawHistory(page.view, detail);
}

function draw() {
  if (isPrinting) return;
  keepingPlace(() => {
    const { view } = page;
    drawHeader();
    drawAlarms(page);
    drawServices(page.services);
    byId("view").hidden = !view;
    if (!view) return;
    layOutHistory(view);
    drawProcesses(view.processes);
    const detail = chosenDetail();
    drawTable(view, detail?.path);
    drawLists(view, detail, page.time_ms);
    drawIcicle(view, detail);
    drawPlots();
  });
}

/**
 * @param {string} query
 * @returns {Promise<Page | {trouble: string, isLost: boolean}>}
 */
async function ask(query) {
  try {
    const response = await fetch(`data?${query}`, { signal: AbortSignal.timeout(fetchTimeoutMs) });
    if (response.ok) return await response.json();
    const reason = printable((await response.text()).trim().replace(/\.$/, ""));
    return { trouble: `The server refuses: ${reason}`, isLost: response.status >= 500 };
  } catch {
    return { trouble: "The server does not answer", isLost: true };
  }
}

/** A paused page fetches the whole of its reading once, and then works as an export does. */
function needsServer() {
  return isServed && !(isPaused && page.is_whole);
}

function planRefresh() {
  if (isRefreshPlanned) return;
  isRefreshPlanned = true;
  setTimeout(() => {
    isRefreshPlanned = false;
    isDue = true;
    if (needsServer()) refresh();
  }, page.refresh_ms);
}

// One request at a time, however fast the reader types.
async function refresh() {
  if (isAsking || !needsServer()) return;
  const [query, wasPaused, wantsNew] = [queryForServer(), isPaused, isDue && !isPaused];
  const request = new URLSearchParams(query);
  if (!wantsNew) request.set("reading", String(page.time_ms));
  if (isPaused) request.set("whole", "true");
  isAsking = true;
  const answer = await ask(request.toString());
  isAsking = false;
  if (query !== queryForServer() || wasPaused !== isPaused) return refresh();
  if ("trouble" in answer) {
    trouble = answer.trouble;
  } else {
    [page, shownQuery, trouble] = [answer, query, ""];
    if (wantsNew) isDue = false;
  }
  Object.assign(server, {
    isFailing: trouble !== "",
    isLost: "trouble" in answer && answer.isLost,
  });
  showChoicesOf(shownQuery);
  if (filterInput.value !== choices.filter) filterInput.value = choices.filter;
  planRefresh();
  draw();
}

function followChoices() {
  // Another service or window needs new figures.
  if (subjectOf(shownQuery) !== subjectOf(queryForServer())) isPaused = false;
  if (needsServer() && shownQuery !== queryForServer()) return refresh();
  if (isSaved) showChoicesOf(shownQuery);
  else shownQuery = queryForServer();
  draw();
}

// Paper cannot scroll, so every list is printed whole. The browser does not wait for a promise
// here, so a served page asks for the rest of its lists synchronously.
function drawForPrinting() {
  const [screenPage, { expand }] = [page, choices];
  if (needsServer() && !server.isFailing) {
    const request = new XMLHttpRequest();
    request.open("GET", `data?${shownQuery}&reading=${page.time_ms}&expand=all`, false);
    try {
      request.send();
      page = JSON.parse(request.responseText);
    } catch {
      // Each list then says how many of its items are missing.
    }
  }
  choices.expand = ["all"];
  draw();
  isPrinting = true;
  [page, choices.expand] = [screenPage, expand];
}

function followAddress() {
  readAddress();
  filterInput.value = choices.filter;
  followChoices();
}

filterInput.addEventListener("input", () => {
  // Drawing thousands of counters at each key would make typing slow.
  const expand = choices.expand.filter((list) => list !== "counters");
  choose({ filter: filterInput.value, from: 0, expand });
});
byId("flat").addEventListener("click", () => choose({ flat: !choices.flat, from: 0 }));
document.addEventListener("choice", followChoices);
document.addEventListener("point", drawPlots);
addEventListener("hashchange", followAddress);
addEventListener("resize", draw);
addEventListener("beforeprint", drawForPrinting);
addEventListener("afterprint", () => {
  isPrinting = false;
  draw();
});

// The server opens a lone service at once. Put its name in the URL, so that the page stays on it
// when another service appears.
if (page.refresh_ms > 0 && page.view) {
  shownQuery = addressOf(page.view.summary.service).slice(1);
  if (!location.hash) history.replaceState(null, "", `#${shownQuery}`);
}
if (isSaved) {
  trouble = "This saved copy has no server; latmet export makes a page that works without one";
  Object.assign(server, { isFailing: true, isLost: true });
}
followAddress();
if (isServed) planRefresh();
