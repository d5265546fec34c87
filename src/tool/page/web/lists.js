// The lists of calls and counters.

import { choices, choose, isExpanded } from "./choices.js";
import { button, emptyNote, fillSection, html, isolated, pathText, worded } from "./dom.js";
import { noMatchText, typedFilter, typedText } from "./filter.js";
import { duration, grouped, timeOfDay, whole } from "./units.js";

/** @import { Child } from "./dom.js" */

// A list shows this many items until it is expanded. page/data.cpp has the same number.
const usualItems = 128;

/**
 * The slow calls that are on the page, and the choices that they were listed for.
 * @type {{calls: Listed<SlowCall>, listedFor: string, timeMs: number} | null}
 */
let shownSlowCalls = null;

/**
 * @param {string[]} headings the first is over words, and the rest over figures
 * @param {Element[]} lines
 */
export function listTable(headings, lines) {
  const top = headings.map((text, index) => html("th", { class: index === 0 && "words" }, [text]));
  const parts = [html("thead", {}, [html("tr", {}, top)]), html("tbody", {}, lines)];
  return html("div", { class: "scroll" }, [html("table", {}, parts)]);
}

/**
 * The items of a list that are shown, and a button for the rest.
 * @template Item
 * @param {string} name of the list, as in `choices.expand`
 * @param {Listed<Item>} listed
 */
export function shownPart(name, { items, count }, usual = usualItems) {
  const shown = isExpanded(name) ? items : items.slice(0, usual);
  if (count <= usual) return { shown, more: [] };
  const others = choices.expand.filter((other) => other !== name);
  const [text, expand] =
    shown.length < count
      ? [`Show ${whole(count - shown.length)} more`, [...others, name]]
      : ["Show fewer", others];
  const attributes = { class: shown.length < count ? "more" : "more fewer" };
  return { shown, more: [button(`more ${name}`, attributes, [text], () => choose({ expand }))] };
}

/**
 * Applies the filter. That changes nothing in a list that a server has filtered.
 * @template Item
 * @param {Listed<Item>} listed
 * @param {(item: Item) => string[]} pathsOf
 * @returns {Listed<Item>}
 */
function filtered({ items, count }, pathsOf) {
  const passes = typedFilter();
  const kept = items.filter((item) => pathsOf(item).some(passes));
  return { items: kept, count: count - (items.length - kept.length) };
}

/**
 * @template Item
 * @param {{name: string, headings: string[], noun?: string}} list it has a noun if it is filtered
 * @param {Listed<Item>} listed
 * @param {(item: Item) => Element | Element[]} linesOf
 */
function itemList({ name, headings, noun }, listed, linesOf) {
  if (listed.count === 0) return [emptyNote(noun && typedText() ? noMatchText(noun) : "None.")];
  const { shown, more } = shownPart(name, listed);
  return [listTable(headings, shown.flatMap(linesOf)), ...more];
}

/**
 * Says why a row has no figures of its own to show.
 * @param {Detail | undefined} detail
 */
export function nothingIn(detail, usual = "No call finished in this time.") {
  const ofGroup = "This row is a group, with no timer of its own. Choose a row below it.";
  return [emptyNote(detail?.is_timed === false ? ofGroup : usual)];
}

/**
 * @param {string} key
 * @param {Child[]} words
 * @param {string} figure
 * @param {string | false} cssClass
 */
function itemLine(key, words, figure, cssClass = false) {
  const cells = [html("td", { class: "words" }, words), html("td", {}, [figure])];
  return html("tr", { "data-key": key, class: cssClass }, cells);
}

/** @param {SlowCall} call */
function breakdownOf({ key, story }) {
  const lines = story.map(({ indent, figure, text, share }) => {
    const style = `--indent: ${indent}; --share: ${100 * (share ?? 0)}%`;
    const parts = [html("b", {}, [figure]), html("span", {}, worded(text))];
    return html("p", { class: share !== null && "step", style }, parts);
  });
  return html("tr", { "data-key": `story ${key}` }, [
    html("td", { class: "words story", colspan: 2 }, lines),
  ]);
}

/** @param {SlowCall} call */
function slowCallLines(call) {
  const isOpen = call.key === choices.call;
  const toggle = () => choose({ call: isOpen ? "" : call.key });
  const began = html("span", { class: "label" }, worded(call.began));
  const words = [html("span", {}, worded(call.text)), " ", began];
  const opener = button(
    "call",
    { "aria-expanded": String(isOpen), disabled: false },
    words,
    toggle,
  );
  return [itemLine(call.key, [opener], duration(call.ns)), ...(isOpen ? [breakdownOf(call)] : [])];
}

/**
 * While a call is open the list holds still, so that new calls neither move it nor push it out.
 * @param {View} view
 * @param {number} timeMs when the view was read
 */
function drawSlowCalls(view, timeMs) {
  /** @param {SlowCall} call */
  const isOpen = ({ key }) => key === choices.call;
  const open = shownSlowCalls?.calls.items.find(isOpen);
  const listedFor = [choices.window, choices.filter, isExpanded("slow_calls")].join();
  if (!open || shownSlowCalls?.listedFor !== listedFor) {
    const { items, count } = filtered(view.slow_calls, ({ paths }) => paths);
    const kept = open && !items.some(isOpen) ? [open] : [];
    const calls = { items: [...kept, ...items], count: count + kept.length };
    shownSlowCalls = { calls, listedFor, timeMs };
  }
  const list = { name: "slow_calls", headings: ["call", "took"], noun: "slow call" };
  const held = `, held at ${timeOfDay(shownSlowCalls.timeMs)} while one is open`;
  const subject = `latest first${shownSlowCalls.timeMs === timeMs ? "" : held}`;
  fillSection("slow", "Slow calls", [subject], itemList(list, shownSlowCalls.calls, slowCallLines));
}

/** @param {View} view */
function drawOpenCalls(view) {
  const shownStacks = new Set();
  const list = { name: "open_calls", headings: ["call", "age"], noun: "open call" };
  const calls = filtered(view.open_calls, ({ path }) => [path]);
  const content = itemList(list, calls, ({ key, text, age, stuck, trace, stack }) => {
    const details = [trace, shownStacks.has(stack) ? "" : stack].filter((line) => line !== "");
    const below = details.map((line) => html("p", { class: "detail" }, worded(line)));
    shownStacks.add(stack);
    return itemLine(key, [...worded(text), ...below], duration(age), stuck && "bad");
  });
  fillSection("open", "Open calls", ["oldest first"], content);
}

/** @param {Detail | undefined} detail */
function drawSlowest(detail) {
  const list = { name: "slowest", headings: ["label", "took"] };
  const content = detail?.slowest.count
    ? itemList(list, detail.slowest, ([label, ns]) =>
        itemLine(label, [isolated(label)], duration(ns)),
      )
    : nothingIn(detail, "None.");
  fillSection("slowest", "Slowest items", pathText(detail?.path ?? ""), content);
}

/** @param {View} view */
function drawCounters(view) {
  const list = { name: "counters", headings: ["path", "value"], noun: "counter" };
  const counters = filtered(view.counters, ({ path }) => [path]);
  const content = itemList(list, counters, ({ path, value }) =>
    itemLine(path, pathText(path), grouped(value)),
  );
  fillSection("counters", "Counters", [], content);
}

/**
 * @param {View} view
 * @param {Detail | undefined} detail
 * @param {number} timeMs when the view was read
 */
export function drawLists(view, detail, timeMs) {
  drawSlowCalls(view, timeMs);
  drawOpenCalls(view);
  drawSlowest(detail);
  drawCounters(view);
}
