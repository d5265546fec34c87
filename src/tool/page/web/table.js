// The sortable table of timers.

import { choices, choose } from "./choices.js";
import { button, byId, emptyNote, fill, html, printable } from "./dom.js";
import { duration, percentage, whole } from "./units.js";

/** @import { Branch } from "./tree.js" */

// A browser takes seconds to lay out the 10,000 that a daemon may have.
const maxShownRows = 500;

/** @type {[Column, (value: number) => string][]} */
const tableColumns = [
  ["count", whole],
  ["total", duration],
  ["self", duration],
  ["percent", percentage],
  ["mean", duration],
  ["p50", duration],
  ["p90", duration],
  ["p99", duration],
  ["p999", duration],
  ["max", duration],
  ["slow_count", whole],
  ["open", whole],
];

/**
 * No data goes last in both directions.
 * @param {Row} a
 * @param {Row} b
 */
function compareRows(a, b) {
  const [first, second] = [a[choices.sortBy], b[choices.sortBy]];
  if (first === second) return 0;
  if (first === null || second === null) return first === null ? 1 : -1;
  return first > second === choices.descending ? -1 : 1;
}

/** @param {Row} row */
function passesFilter(row) {
  return row.path.toLowerCase().includes(choices.filter.toLowerCase());
}

/**
 * Sorts each level by itself, and keeps the ancestors of what passes the filter.
 * @param {Branch[]} branches
 * @returns {Row[]}
 */
function treeOrder(branches) {
  return [...branches]
    .sort((a, b) => compareRows(a.row, b.row))
    .flatMap(({ row, children }) => {
      const below = treeOrder(children);
      return below.length > 0 || passesFilter(row) ? [row, ...below] : [];
    });
}

/** @param {Column | "path"} column */
function columnHeading(column) {
  const sorted = choices.sortBy === column;
  const direction = choices.descending ? "descending" : "ascending";
  const sort = () =>
    choose({ sortBy: column, descending: sorted ? !choices.descending : column !== "path" });
  return html("th", { class: column === "path" && "path", "aria-sort": sorted && direction }, [
    button(`sort ${column}`, {}, [column], sort),
  ]);
}

/**
 * @param {Row} row
 * @param {Row | undefined} selected
 */
function timerLine(row, selected) {
  const select = () => choose({ selectedPath: row.path });
  const name = button(
    `row ${row.path}`,
    { title: printable(row.path), style: `padding-left: ${choices.flat ? 0 : row.depth * 16}px` },
    [choices.flat ? row.path : row.name],
    select,
  );
  const cells = tableColumns.map(([column, format]) => {
    const value = row[column];
    const look = value ? column === "slow_count" && "slow" : "nothing";
    return html("td", { class: look }, [value === null ? "-" : format(value)]);
  });
  const line = html("tr", { class: "timer", "aria-current": row === selected }, [
    html("td", { class: "path" }, [name]),
    ...cells,
  ]);
  line.addEventListener("click", select);
  return line;
}

/**
 * @param {Row[]} rows
 * @param {Branch[]} tree
 * @param {Row | undefined} selected
 */
export function drawTable(rows, tree, selected) {
  const ordered = choices.flat
    ? rows.filter((row) => row.count !== null && passesFilter(row)).sort(compareRows)
    : treeOrder(tree);
  const headings = [columnHeading("path"), ...tableColumns.map(([name]) => columnHeading(name))];
  const lines = ordered.slice(0, maxShownRows).map((row) => timerLine(row, selected));
  const content = [
    html("table", {}, [html("thead", {}, [html("tr", {}, headings)]), html("tbody", {}, lines)]),
  ];
  if (ordered.length === 0) {
    content.push(emptyNote(rows.length === 0 ? "No timer has run." : "No path has that text."));
  } else if (ordered.length > lines.length) {
    content.push(emptyNote(`${whole(ordered.length - lines.length)} more: sort or filter.`));
  }
  fill(byId("timers"), content);
}
