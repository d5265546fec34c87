// Reads the page's data and draws it. A served page then asks the server for new data at intervals.

import { addressOf, choices, choicesAsQuery, choose, readAddress } from "./choices.js";
import { drawDistribution } from "./distribution.js";
import { button, byId, fill, html, isolated, keepingPlace, printable, worded } from "./dom.js";
import { drawHistory } from "./history.js";
import { drawIcicle } from "./icicle.js";
import { drawLists } from "./lists.js";
import { drawAlarms, drawProcesses, drawServices, p99Text } from "./services.js";
import { drawTable } from "./table.js";
import { dateAndTime, rate, share, whole } from "./units.js";

const fetchTimeoutMs = 10000;

/** @type {Page} */
let page = JSON.parse(byId("data").textContent ?? "");
// A served page that the reader has saved to a file has no server to ask.
const isServed = page.refresh_ms > 0 && location.protocol !== "file:";
const filterInput = /** @type {HTMLInputElement} */ (byId("filter"));
let isPaused = false;
/** Why the latest request failed; empty if it did not. */
let trouble = "";
let isAsking = false;
let nextRefresh = 0;

/** @param {View} view */
function factsOf({ summary, facts }) {
  const figures = [];
  if (summary.rate !== null) figures.push(`${rate(summary.rate)} calls a second`);
  if (summary.p99 !== null) figures.push(`p99 ${p99Text(summary)}`);
  if (summary.error_ratio) figures.push(`${share(summary.error_ratio)} failed`);
  const main = figures.length > 0 ? `${summary.row}: ${figures.join(", ")}` : "";
  return [summary.state, main, ...facts].filter((fact) => fact !== "");
}

function drawHeader() {
  const { view, services, alarms } = page;
  const name = view?.summary.service;
  // The title names the worst alarm, so that it shows on the browser's tab.
  const kind = trouble ? "no answer" : alarms.items[0]?.kind;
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
    if (!isPaused) refresh();
  };
  controls.push(button("pause", { "aria-pressed": String(isPaused) }, ["Pause"], pause));
  if (choices.service) {
    const text = `All services (${whole(services.count)})`;
    controls.unshift(html("a", { id: "all", href: addressOf("") }, [text]));
  }
  fill("controls", isServed ? controls : []);
  byId("flat").setAttribute("aria-pressed", String(choices.flat));
}

function chosenDetail() {
  const details = page.view?.details ?? [];
  return details.find(({ path }) => path === choices.row) ?? details[0];
}

function drawPlots() {
  if (!page.view) return;
  drawDistribution(page.view, chosenDetail());
  drawHistory(page.view, chosenDetail());
}

function draw() {
  keepingPlace(() => {
    const { view } = page;
    const cause = trouble || (isPaused && "Paused");
    const held = `${cause}. These are the figures of ${dateAndTime(page.time_ms)} UTC.`;
    drawHeader();
    drawAlarms(page, [...(cause ? [held] : []), ...page.notices]);
    drawServices(page.services);
    byId("view").hidden = !view;
    if (!view) return;
    // The plots measure their sections, so the layout is settled first.
    for (const id of ["percentiles", "self-time"]) byId(id).hidden = view.intervals.length === 0;
    drawProcesses(view.processes);
    drawTable(view, chosenDetail()?.path);
    drawLists(view, chosenDetail());
    drawIcicle(view, chosenDetail());
    drawPlots();
  });
}

/** @param {string} query */
async function ask(query) {
  try {
    const response = await fetch(`data?${query}`, { signal: AbortSignal.timeout(fetchTimeoutMs) });
    if (response.ok) return /** @type {Page} */ (await response.json());
    return `The server refuses: ${printable((await response.text()).trim().replace(/\.$/, ""))}`;
  } catch {
    return "The server does not answer";
  }
}

// One request at a time, however fast the reader types.
async function refresh() {
  if (isAsking) return;
  isAsking = true;
  clearTimeout(nextRefresh);
  const query = choicesAsQuery();
  const answer = await ask(query);
  isAsking = false;
  if (query !== choicesAsQuery()) return refresh();
  trouble = typeof answer === "string" ? answer : "";
  if (typeof answer !== "string") page = answer;
  nextRefresh = setTimeout(() => isPaused || refresh(), page.refresh_ms);
  draw();
}

function followChoices() {
  if (isServed) refresh();
  else draw();
}

function followAddress() {
  readAddress();
  filterInput.value = choices.filter;
  followChoices();
}

filterInput.addEventListener("input", () => choose({ filter: filterInput.value, from: 0 }));
byId("flat").addEventListener("click", () => choose({ flat: !choices.flat, from: 0 }));
document.addEventListener("choice", followChoices);
document.addEventListener("point", drawPlots);
addEventListener("hashchange", followAddress);
addEventListener("resize", draw);

// The server opens a lone service at once. Put its name in the URL, so that the page stays on it
// when another service appears.
if (isServed && !location.hash && page.view) {
  history.replaceState(null, "", addressOf(page.view.summary.service));
}
if (isServed && !location.hash) draw();
followAddress();
