// The lists of calls and counters.

import { choices, choose } from "./choices.js";
import { button, emptyNote, fillSection, html, isolated, pathText, worded } from "./dom.js";
import { duration, whole } from "./units.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string[]} headings the first is over words, and the rest over figures
 * @param {Element[]} lines
 */
export function listTable(headings, lines) {
  const top = headings.map((text, index) => html("th", { class: index === 0 && "words" }, [text]));
  const parts = [html("thead", {}, [html("tr", {}, top)]), html("tbody", {}, lines)];
  return html("div", { class: "scroll" }, [html("table", {}, parts)]);
}

/** @param {Listed<unknown>} listed */
export function moreNote({ items, count }) {
  return count > items.length ? [emptyNote(`and ${whole(count - items.length)} more`)] : [];
}

/**
 * @template Item
 * @param {string[]} headings
 * @param {Listed<Item>} listed
 * @param {(item: Item) => Element | Element[]} linesOf
 */
function itemList(headings, listed, linesOf) {
  if (listed.count === 0) return [emptyNote("None.")];
  return [listTable(headings, listed.items.flatMap(linesOf)), ...moreNote(listed)];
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
  const opener = button("call", { "aria-expanded": String(isOpen) }, words, toggle);
  return [itemLine(call.key, [opener], duration(call.ns)), ...(isOpen ? [breakdownOf(call)] : [])];
}

/**
 * @param {View} view
 * @param {Detail | undefined} detail
 */
export function drawLists(view, detail) {
  const slow = itemList(["call", "took"], view.slow_calls, slowCallLines);
  fillSection("slow", "Slow calls", ["latest first"], slow);

  const open = itemList(["call", "age"], view.open_calls, ({ key, text, age, stuck, stack }) => {
    const below = stack === undefined ? [] : [html("p", { class: "detail" }, worded(stack))];
    return itemLine(key, [...worded(text), ...below], duration(age), stuck && "bad");
  });
  fillSection("open", "Open calls", ["oldest first"], open);

  const items = detail?.slowest ?? [];
  const slowest = itemList(["label", "took"], { items, count: items.length }, ([label, ns]) =>
    itemLine(label, [isolated(label)], duration(ns)),
  );
  fillSection("slowest", "Slowest items", pathText(detail?.path ?? ""), slowest);

  const counters = itemList(["path", "value"], view.counters, ({ path, value }) =>
    itemLine(path, pathText(path), BigInt(value).toLocaleString("en-US")),
  );
  fillSection("counters", "Counters", [], counters);
}
