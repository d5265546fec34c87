// What is wrong now, and the tables of services and of a service's processes.

import { addressOf } from "./choices.js";
import { byId, fill, fillSection, html, isolated, server, worded } from "./dom.js";
import { listTable, shownPart } from "./lists.js";
import { duration, grouped, whole } from "./units.js";

/** @import { Child } from "./dom.js" */

// These lists show this many items until they are expanded. page/data.cpp has the same numbers.
const usualAlarms = 12;
const usualServices = 1000;

/** @param {string} service */
function serviceLink(service) {
  return html("a", { href: !server.isLost && addressOf(service) }, [isolated(service)]);
}

/**
 * With no word from the server, nothing is known to be live.
 * @param {Figures} figures
 */
export function stateText({ state }) {
  return server.isFailing && state === "live" ? "was live" : state;
}

/** @param {Page} page */
export function drawAlarms({ alarms, notices, view }) {
  const { shown, more } = shownPart("alarms", alarms, usualAlarms);
  const entries = shown.map(({ key, service, kind, is_current, headline, lines }) => {
    const where = service === view?.summary.service ? [] : [serviceLink(service), " "];
    const tag = html("b", { class: "tag" }, [kind]);
    return html("div", { "data-key": key, class: is_current ? "notice alarm" : "notice past" }, [
      html("p", {}, [tag, " ", ...where, ...worded(headline)]),
      ...lines.map((line) => html("p", { class: "detail" }, worded(line))),
    ]);
  });
  fill("alarms", [...entries, ...more]);
  const part = shownPart("notices", notices, usualAlarms);
  const notes = part.shown.map((text) => html("p", { class: "notice" }, worded(text)));
  fill("notices", [...notes, ...part.more]);
}

/**
 * @template {Figures} Item
 * @param {{shown: Item[], more: Element[]}} part
 * @param {[string, string]} headings of the first column and of the last
 * @param {(item: Item) => {key: string, name: Child, figure: string, lately?: Wording}} describe
 */
function figureTable({ shown, more }, [nameHeading, figureHeading], describe) {
  const anyFailed = shown.some(({ has_failed }) => has_failed);
  const lines = shown.map((item) => {
    const { key, name, figure, lately = "" } = describe(item);
    const state = stateText(item);
    const cssClass = { live: "good", "was live": "label", exited: false }[state] ?? "bad";
    const errors = html("td", { class: item.has_failed ? "bad" : "nothing" }, [item.error_ratio]);
    const notes = [
      html("p", { class: "bad" }, worded(item.stuck)),
      html("p", { class: "label" }, worded(item.since)),
      html("p", { class: "lately" }, worded(lately)),
    ];
    return html("tr", { "data-key": key }, [
      html("td", { class: "words" }, [name, ...notes]),
      html("td", { class: cssClass }, [state]),
      html("td", {}, [grouped(item.rate)]),
      html("td", {}, [item.p99]),
      ...(anyFailed ? [errors] : []),
      html("td", { class: "label main-row" }, worded(item.row)),
      html("td", { class: "label" }, worded(item.window)),
      html("td", {}, [figure]),
    ]);
  });
  const errors = anyFailed ? ["error_ratio"] : [];
  const figures = ["rate", "p99", ...errors, "main row", "window", figureHeading];
  const headings = [nameHeading, "state", ...figures];
  return [listTable(headings, lines), ...more];
}

/** @param {Listed<Service>} services */
export function drawServices(services) {
  byId("services").hidden = services.items.length === 0;
  const table = figureTable(
    shownPart("services", services, usualServices),
    ["service", "processes"],
    (item) => ({
      key: item.service,
      name: serviceLink(item.service),
      figure: whole(item.processes),
      lately: item.lately,
    }),
  );
  fillSection("services", "Services", ["worst first"], table);
}

/** @param {Listed<Process>} processes */
export function drawProcesses(processes) {
  byId("processes").hidden = processes.count < 2;
  const table = figureTable(
    shownPart("processes", processes),
    ["pid", "uptime"],
    ({ pid, uptime }) => ({
      key: String(pid),
      name: String(pid),
      figure: duration(uptime),
    }),
  );
  fillSection("processes", "Processes", [], table);
}
