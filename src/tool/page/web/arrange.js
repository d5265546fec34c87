// Filters, sorts and folds the rows of an exported page, which has no server to do that. It must
// give the same lines as table/arrange.cpp and page/rows.cpp, and the tests run the same steps on
// both.

import { choices } from "./choices.js";

export const linesOnAPage = 200;

/** @typedef {{row: Row, key: number | string | null, children: Branch[]}} Branch */

// One part of a glob: a star, a set in brackets, an escaped character, or any other character.
const globParts = /\*|\[([!^]?)((?:\\.|.)(?:\\.|[^\]\\])*)\]|\\.|./gsu;
const setParts = /(\\.|.)(?:-(\\.|.))?/gsu;

/**
 * Turns one part of a glob into a test of one character, or into null for a star.
 * @param {RegExpMatchArray} part
 * @returns {((character: string) => boolean) | null}
 */
function testOf([text, negation, set]) {
  /** @param {string} literal */
  const code = (literal) => [...literal].at(-1)?.codePointAt(0) ?? 0;
  if (text === "*") return null;
  if (set === undefined) return (character) => text === "?" || code(character) === code(text);
  const ranges = [...set.matchAll(setParts)];
  return (character) =>
    ranges.some(
      ([, low = "", high = low]) => code(low) <= code(character) && code(character) <= code(high),
    ) !== Boolean(negation);
}

/**
 * After a mismatch only the latest star is retried, so no pattern takes exponential time.
 * @param {ReturnType<typeof testOf>[]} tests
 * @param {string} text
 */
function globMatches(tests, text) {
  const characters = [...text];
  let [next, afterStar, retryAt] = [0, -1, 0];
  for (let at = 0; at < characters.length; ) {
    if (tests[next] === null) [next, afterStar, retryAt] = [next + 1, next + 1, at];
    else if (tests[next]?.(characters[at] ?? "")) [next, at] = [next + 1, at + 1];
    else if (afterStar < 0) return false;
    else [next, at] = [afterStar, ++retryAt];
  }
  return tests.slice(next).every((test) => test === null);
}

/** @returns {(path: string) => boolean} */
function typedFilter() {
  const typed = choices.filter.replace(/^ +| +$/g, "");
  const tests = [...typed.matchAll(globParts)].map(testOf);
  /** @param {string} text */
  const lowered = (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return (path) =>
    lowered(path).includes(lowered(typed)) ||
    globMatches(tests, path) ||
    globMatches(tests, path.slice(path.lastIndexOf("/") + 1));
}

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
      const { path, is_rough, cells } = branch.row;
      const below = rowsBelow(branch);
      const folded =
        below.length > 0 &&
        (choices.fold.includes(path) || (indent + 1 >= levels && !choices.unfold.includes(path)));
      const stuck = branch.row.stuck || (folded && below.some((row) => row.stuck));
      const label = path.slice(hidden);
      const line = { path, label, indent, below: below.length, folded, stuck, is_rough, cells };
      return [line, ...(folded ? [] : linesOf(branch.children, indent + 1, path.length + 1))];
    });
  const lines = linesOf(top, 0, 0);
  const from = choices.from < lines.length ? choices.from : 0;
  return { from, count: lines.length, items: lines.slice(from, from + linesOnAPage) };
}
