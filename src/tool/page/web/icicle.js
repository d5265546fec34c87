// The icicle chart: a box is as wide as its row's total time, and its darker end is the self time.

import { choices, choose } from "./choices.js";
import { button, byId, emptyNote, fill, html, printable } from "./dom.js";
import { trailTo, weightOf } from "./tree.js";
import { duration } from "./units.js";

/** @import { Branch } from "./tree.js" */

const levelHeightPx = 28;
const narrowestShare = 0.002;

/** @typedef {{branch: Branch, level: number, left: number, width: number}} Box */

/**
 * Places and widths are shares of the chart's width.
 * @param {Branch[]} branches
 * @param {number} level
 * @param {number} start
 * @param {number} fullWeight
 * @returns {Box[]}
 */
function layOut(branches, level, start, fullWeight) {
  let end = start;
  return [...branches]
    .sort((a, b) => b.weight - a.weight)
    .flatMap((branch) => {
      const [left, width] = [end, branch.weight / fullWeight];
      end += width;
      if (width < narrowestShare) return [];
      const below = layOut(branch.children, level + 1, left, fullWeight);
      return [{ branch, level, left, width }, ...below];
    });
}

/**
 * @param {Box} box
 * @param {Row | undefined} selected
 * @param {string | null} outerPath where a click on the box that fills the chart leads
 */
function icicleBox({ branch: { row, weight }, level, left, width }, selected, outerPath) {
  const [total, self] = [duration(row.total ?? 0), duration(row.self ?? 0)];
  const attributes = {
    title: `${printable(row.path)}\ntotal ${total}, self ${self}`,
    "aria-current": row === selected,
    style: `top: ${level * levelHeightPx}px; left: ${left * 100}%; width: ${width * 100}%;
      --self-share: ${((row.self ?? 0) / weight) * 100}%`,
  };
  const zoomPath = row.path === choices.zoomPath ? outerPath : row.path;
  return button(`box ${row.path}`, attributes, [html("b", {}, [row.name]), ` ${total}`], () =>
    choose({ zoomPath, selectedPath: row.path }),
  );
}

/**
 * @param {string} name
 * @param {string | null} zoomPath
 */
function trailStep(name, zoomPath) {
  return button(`trail ${zoomPath ?? ""}`, {}, [name], () => choose({ zoomPath }));
}

/**
 * @param {Branch[]} tree
 * @param {Row | undefined} selected
 */
export function drawIcicle(tree, selected) {
  const trail = trailTo(tree, choices.zoomPath);
  const steps = trail.map(({ row }) => trailStep(row.name, row.path));
  fill(byId("trail"), steps.length > 0 ? [trailStep("all", null), ...steps] : []);

  const top = trail.length > 0 ? trail.slice(-1) : tree;
  const boxes = weightOf(top) > 0 ? layOut(top, 0, 0, weightOf(top)) : [];
  const outerPath = trail.at(-2)?.row.path ?? null;
  const chart = byId("icicle");
  chart.style.height = `${(Math.max(0, ...boxes.map((box) => box.level)) + 1) * levelHeightPx}px`;
  fill(
    chart,
    boxes.length > 0
      ? boxes.map((box) => icicleBox(box, selected, outerPath))
      : [emptyNote("No time has been recorded.")],
  );
}
