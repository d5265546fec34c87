// The table of timers, which sorts and folds.

import { linesOnAPage, listingOf } from "./arrange.js";
import { choices, choose } from "./choices.js";
import { button, byId, emptyNote, fill, html, pathText, server } from "./dom.js";
import { noMatchText } from "./filter.js";
import { grouped, whole } from "./units.js";

/** The choices that decided the order of the lines that are shown. */
let shownOrder = "";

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
    const text = grouped(line.texts[index] ?? "");
    const isNotable = value && (line.is_rough || column !== "percentile_error");
    return html("td", { class: isNotable ? (columnClasses[column] ?? false) : "nothing" }, [text]);
  });
  const attributes = {
    "data-key": line.path,
    class: line.stuck ? "timer bad" : "timer",
    "aria-current": line.path === selected,
    onclick: !server.isLost && select,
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
    button("previous", { disabled: server.isLost || from === 0 }, ["Previous"], () =>
      choose({ from: previous }),
    ),
    button("next", { disabled: server.isLost || to === count }, ["Next"], () =>
      choose({ from: to }),
    ),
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
    content.push(emptyNote(view.row_count === 0 ? "No timer has run." : noMatchText("timer")));
  }
  fill("timers", [html("div", { class: "scroll" }, content)]);
  const order = [
    choices.service,
    choices.sort,
    choices.reversed,
    choices.filter,
    choices.flat,
    listing.from,
  ].join();
  if (order !== shownOrder) byId("timers").firstElementChild?.scrollTo({ top: 0 });
  shownOrder = order;
  fill("pager", pager(listing));
}
