// What is wrong now, and the tables of services and of a service's processes.

import { addressOf } from "./choices.js";
import { byId, fill, fillSection, html, isolated, worded } from "./dom.js";
import { listTable, moreNote } from "./lists.js";
import { duration, rate, share, tolerance, whole } from "./units.js";

/** @import { Child } from "./dom.js" */

/** @param {string} service */
function serviceLink(service) {
  return html("a", { href: addressOf(service) }, [isolated(service)]);
}

/**
 * @param {Page} page
 * @param {Wording[]} notices
 */
export function drawAlarms({ alarms, view }, notices) {
  const entries = alarms.items.map(({ key, service, kind, headline, lines }) => {
    const where = service === view?.summary.service ? [] : [serviceLink(service), " "];
    const tag = html("b", { class: "tag" }, [kind]);
    return html("div", { "data-key": key, class: kind === "exited" ? "notice" : "notice alarm" }, [
      html("p", {}, [tag, " ", ...where, ...worded(headline)]),
      ...lines.map((line) => html("p", { class: "detail" }, worded(line))),
    ]);
  });
  fill("alarms", [...entries, ...moreNote(alarms)]);
  fill(
    "notices",
    notices.map((text) => html("p", { class: "notice" }, worded(text))),
  );
}

/**
 * A p99 that may be more than 1% out is shown with its possible error.
 * @param {Figures} figures
 */
export function p99Text({ p99, percentile_error }) {
  if (p99 === null) return "-";
  return percentile_error ? `~${duration(p99)} ${tolerance(percentile_error)}` : duration(p99);
}

/**
 * @template {Figures} Item
 * @param {Listed<Item>} listed
 * @param {[string, string]} headings of the first column and of the last
 * @param {(item: Item) => {key: string, name: Child, figure: string}} describe
 */
function figureTable(listed, [nameHeading, figureHeading], describe) {
  const anyFailed = listed.items.some(({ error_ratio }) => error_ratio);
  const lines = listed.items.map((item) => {
    const { key, name, figure } = describe(item);
    const cssClass = item.state === "live" ? "good" : item.state !== "exited" && "bad";
    const errors = html("td", { class: item.error_ratio ? "bad" : "nothing" }, [
      item.error_ratio === null ? "-" : share(item.error_ratio),
    ]);
    const notes = [
      html("p", { class: "bad" }, worded(item.stuck)),
      html("p", { class: "label" }, worded(item.since)),
    ];
    return html("tr", { "data-key": key }, [
      html("td", { class: "words" }, [name, ...notes]),
      html("td", { class: cssClass }, [item.state]),
      html("td", {}, [item.rate === null ? "-" : rate(item.rate)]),
      html("td", {}, [p99Text(item)]),
      ...(anyFailed ? [errors] : []),
      html("td", { class: "label main-row" }, worded(item.row)),
      html("td", { class: "label" }, worded(item.window)),
      html("td", {}, [figure]),
    ]);
  });
  const errors = anyFailed ? ["error_ratio"] : [];
  const figures = ["rate", "p99", ...errors, "main row", "window", figureHeading];
  const headings = [nameHeading, "state", ...figures];
  return [listTable(headings, lines), ...moreNote(listed)];
}

/** @param {Listed<Service>} services */
export function drawServices(services) {
  byId("services").hidden = services.items.length === 0;
  const table = figureTable(services, ["service", "processes"], (item) => ({
    key: item.service,
    name: serviceLink(item.service),
    figure: whole(item.processes),
  }));
  fillSection("services", "Services", ["worst first"], table);
}

/** @param {Listed<Process>} processes */
export function drawProcesses(processes) {
  byId("processes").hidden = processes.count < 2;
  const table = figureTable(processes, ["pid", "uptime"], ({ pid, uptime }) => ({
    key: String(pid),
    name: String(pid),
    figure: duration(uptime),
  }));
  fillSection("processes", "Processes", [], table);
}
