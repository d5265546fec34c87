// The lists of calls and counters.

import { byId, emptyNote, fillSection, html } from "./dom.js";
import { duration, timeOfDay, whole } from "./units.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{words: Child[], figures: string[], stuck?: boolean}} Entry */

/**
 * @param {string[]} headings
 * @param {Entry[]} entries
 * @param {string} whenEmpty
 */
function entryList(headings, entries, whenEmpty) {
  if (entries.length === 0) return [emptyNote(whenEmpty)];
  const top = headings.map((text, index) => html("th", { class: index === 0 && "words" }, [text]));
  const lines = entries.map(({ words, figures, stuck }) =>
    html("tr", { class: stuck === true && "stuck" }, [
      html("td", { class: "words" }, words),
      ...figures.map((figure) => html("td", {}, [figure])),
    ]),
  );
  const parts = [html("thead", {}, [html("tr", {}, top)]), html("tbody", {}, lines)];
  return [html("div", { class: "scroll" }, [html("table", {}, parts)])];
}

/** @param {Call} call */
function callName({ path, label }) {
  return label === null ? [path] : [`${path} `, html("span", { class: "label" }, [label])];
}

/**
 * @param {Snapshot} snapshot
 * @param {Timer | undefined} selected
 */
export function drawLists(snapshot, selected) {
  const slowest = (selected?.slowest ?? []).map(({ label, ns }) => ({
    words: [label],
    figures: [duration(ns)],
  }));
  const slowestList = entryList(["label", "took"], slowest, "No call had a label.");
  fillSection(byId("slowest"), "Slowest items", selected?.path ?? "", slowestList);

  const open = snapshot.open.map((call) => ({
    words: callName(call),
    figures: [String(call.thread), duration(call.age_ns)],
    stuck: call.stuck,
  }));
  const openList = entryList(["call", "thread", "age"], open, "None.");
  fillSection(byId("open"), "Open calls", "oldest first", openList);

  const slow = snapshot.slow_calls.map((call) => ({
    words: callName(call),
    figures: [timeOfDay(Date.parse(call.began)), duration(call.ns)],
  }));
  const slowList = entryList(["call", "began, UTC", "took"], slow.reverse(), "None.");
  fillSection(byId("slow"), "Slow calls", "latest first", slowList);

  const counters = snapshot.counters.map(({ path, value }) => ({
    words: [path],
    figures: [whole(value)],
  }));
  fillSection(byId("counters"), "Counters", "", entryList(["path", "value"], counters, "None."));
}
