// The rows as a tree.

/**
 * @typedef {object} Branch
 * @property {Row} row
 * @property {Branch[]} children
 * @property {number} weight the row's total, or its children's weight where that is more: spans
 *   overlap, and a scope that is still open has no total yet
 */

/**
 * Gives the top level.
 * @param {Row[]} rows depth first
 * @returns {Branch[]}
 */
export function treeOf(rows) {
  /** @type {Branch[]} */
  const top = [];
  const levels = [top];
  const branches = rows.map((row) => {
    /** @type {Branch} */
    const branch = { row, children: [], weight: 0 };
    levels[row.depth]?.push(branch);
    levels[row.depth + 1] = branch.children;
    return branch;
  });
  for (const branch of branches.reverse()) {
    branch.weight = Math.max(branch.row.total ?? 0, weightOf(branch.children));
  }
  return top;
}

/** @param {Branch[]} branches */
export function weightOf(branches) {
  return branches.reduce((sum, branch) => sum + branch.weight, 0);
}

/**
 * The branches from the top level down to a path; none if it is not there.
 * @param {Branch[]} branches
 * @param {string | null} path
 * @returns {Branch[]}
 */
export function trailTo(branches, path) {
  for (const branch of branches) {
    if (branch.row.path === path) return [branch];
    const rest = trailTo(branch.children, path);
    if (rest.length > 0) return [branch, ...rest];
  }
  return [];
}
