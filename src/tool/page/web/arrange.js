// Filters, sorts and folds the rows of an exported or paused page, with no help from a server. It
// must give the same lines as table/arrange.cpp and page/rows.cpp, and the tests run the same steps
// on both.

import { choices, isExpanded } from "./choices.js";
import { typedFilter } from "./filter.js";

export const linesOnAPage = 200;

/** @typedef {{row: Row, key: number | string | null, children: Branch[]}} Branch */

/**
 * A row with no data goes last in both directions.
 * @param {Branch} a
 * @param {Branch} b
 */
function compareBranches({ key: first }, { key: second }) {
  if (first === second) return 0;
  if (first === null || second === null) return first === null ? 1 : -1;
  const largestFirst = (typeof first === "number") !== choices.reversed;
  return first > second === largestFirst ? -1 : 1;
}

/**
 * Puts each row that passes the filter under its nearest such ancestor. Returns the top level.
 * @param {Row[]} rows
 * @param {string[]} columns
 */
function sortedBranches(rows, columns) {
  const passes = typedFilter();
  const column = columns.indexOf(columns.includes(choices.sort) ? choices.sort : "total");
  /** @type {Branch[]} */
  const top = [];
  const levels = [top];
  /** @type {Branch[]} */
  const branches = [];
  for (const row of rows) {
    const siblings = levels[row.depth] ?? top;
    levels[row.depth + 1] = siblings;
    if (!passes(row.path) || (choices.flat && !row.is_timed)) continue;
    const key = choices.sort === "path" ? row.path : (row.cells[column] ?? null);
    /** @type {Branch} */
    const branch = { row, key, children: [] };
    siblings.push(branch);
    branches.push(branch);
    if (!choices.flat) levels[row.depth + 1] = branch.children;
  }
  for (const branch of branches.reverse()) {
    const [foremost] = branch.children.sort(compareBranches);
    branch.key ??= foremost?.key ?? null;
  }
  return top.sort(compareBranches);
}

/**
 * How many levels are expanded by default: as many as fit on one page.
 * @param {Branch[]} top
 */
function usualLevels(top) {
  let [levels, lines] = [0, 0];
  for (let level = top; level.length > 0; level = level.flatMap(({ children }) => children)) {
    lines += level.length;
    if (lines > linesOnAPage) break;
    levels++;
  }
  return levels;
}

/**
 * @param {Branch} branch
 * @returns {Row[]}
 */
function rowsBelow({ children }) {
  return children.flatMap((child) => [child.row, ...rowsBelow(child)]);
}

/**
 * @param {Row[]} rows
 * @param {string[]} columns
 * @returns {Listing}
 */
export function listingOf(rows, columns) {
  const top = sortedBranches(rows, columns);
  const levels = usualLevels(top);
  /** @type {(branches: Branch[], indent: number, hidden: number) => Line[]} */
  const linesOf = (branches, indent, hidden) =>
    branches.flatMap((branch) => {
      const { path, is_rough, cells, texts } = branch.row;
      const below = rowsBelow(branch);
      const folded =
        below.length > 0 &&
        (choices.fold.includes(path) || (indent + 1 >= levels && !choices.unfold.includes(path)));
      const stuck = branch.row.stuck || (folded && below.some((row) => row.stuck));
      const label = path.slice(hidden);
      const figures = { is_rough, cells, texts };
      const line = { path, label, indent, below: below.length, folded, stuck, ...figures };
      return [line, ...(folded ? [] : linesOf(branch.children, indent + 1, path.length + 1))];
    });
  const lines = linesOf(top, 0, 0);
  if (isExpanded("timers")) return { from: 0, count: lines.length, items: lines };
  const from = choices.from < lines.length ? choices.from : 0;
  return { from, count: lines.length, items: lines.slice(from, from + linesOnAPage) };
}
