// The table of timers, which sorts and folds.

import { linesOnAPage, listingOf } from "./arrange.js";
import { choices, choose } from "./choices.js";
import { button, emptyNote, fill, html, pathText } from "./dom.js";
import { duration, percentage, rate, share, tolerance, whole } from "./units.js";

/**
 * How to write each column's values. Any other column holds durations.
 * @type {Record<string, (value: number) => string>}
 */
const columnFormats = {
  count: whole,
  rate,
  percent: percentage,
  slow_count: whole,
  open: whole,
  errors: whole,
  error_ratio: share,
  percentile_error: tolerance,
};

/** @type {Record<string, string>} */
const columnClasses = {
  slow_count: "slow",
  percentile_error: "slow",
  errors: "bad",
  error_ratio: "bad",
};

/** @param {string} column */
function columnHeading(column) {
  const sorted = choices.sort === column;
  const direction = choices.reversed === (column === "path") ? "descending" : "ascending";
  const sort = () => choose({ sort: column, reversed: sorted && !choices.reversed, from: 0 });
  return html("th", { class: column === "path" && "path", "aria-sort": sorted && direction }, [
    button(`sort ${column}`, {}, [column], sort),
  ]);
}

/** @param {Line} line */
function foldButton({ path, below, folded }) {
  if (below === 0) return html("span", { class: "fold" });
  const [fold = [], unfold = []] = [choices.fold, choices.unfold].map((paths) =>
    paths.filter((other) => other !== path),
  );
  (folded ? unfold : fold).push(path);
  const attributes = {
    class: "fold",
    "aria-expanded": String(!folded),
    "aria-label": "Rows below",
  };
  return button(`fold ${path}`, attributes, [], () => choose({ fold, unfold }));
}

/**
 * @param {Line} line
 * @param {string[]} columns
 * @param {string | undefined} selected
 */
function timerLine(line, columns, selected) {
  const select = () => choose({ row: line.path });
  const name = html("div", { style: `--indent: ${line.indent}` }, [
    foldButton(line),
    button(`row ${line.path}`, { class: "name" }, pathText(line.label), select),
    ...(line.folded ? [html("span", { class: "label" }, [`+${whole(line.below)}`])] : []),
  ]);
  const cells = columns.map((column, index) => {
    const value = line.cells[index] ?? null;
    const mark = line.is_rough && /^p\d/.test(column) ? "~" : "";
    const text = value === null ? "-" : mark + (columnFormats[column] ?? duration)(value);
    const isNotable = value && (line.is_rough || column !== "percentile_error");
    return html("td", { class: isNotable ? (columnClasses[column] ?? false) : "nothing" }, [text]);
  });
  const attributes = {
    "data-key": line.path,
    class: line.stuck ? "timer bad" : "timer",
    "aria-current": line.path === selected,
    onclick: select,
  };
  return html("tr", attributes, [html("td", { class: "path" }, [name]), ...cells]);
}

/** @param {Listing} listing */
function pager({ from, items, count }) {
  if (items.length === count) return [];
  const to = from + items.length;
  const previous = Math.max(from - linesOnAPage, 0);
  return [
    html("span", { class: "label" }, [`${whole(from + 1)} to ${whole(to)} of ${whole(count)}`]),
    button("previous", { disabled: from === 0 }, ["Previous"], () => choose({ from: previous })),
    button("next", { disabled: to === count }, ["Next"], () => choose({ from: to })),
  ];
}

/**
 * @param {View} view
 * @param {string | undefined} selected
 */
export function drawTable(view, selected) {
  const listing = view.listing ?? listingOf(view.rows ?? [], view.columns);
  const headings = ["path", ...view.columns].map(columnHeading);
  const lines = listing.items.map((line) => timerLine(line, view.columns, selected));
  const content = [
    html("table", {}, [html("thead", {}, [html("tr", {}, headings)]), html("tbody", {}, lines)]),
  ];
  if (lines.length === 0) {
    content.push(emptyNote(view.row_count === 0 ? "No timer has run." : "No path matches."));
  }
  // Each page has its own key, and so a new element that is scrolled to its top.
  fill("timers", [html("div", { class: "scroll", "data-key": listing.from }, content)]);
  fill("pager", pager(listing));
}
