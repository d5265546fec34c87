// Shows on a plot over time where the service hung, died and started.

import { svg } from "./dom.js";

/** @import { newPlot } from "./plot.js" */

const laneHeightPx = 12;
const letterWidthPx = 6.5;
const lanes = 2;
// If there is no room for every label, the last of these kinds keep theirs.
const kindsByGravity = ["started", "stuck", "deadlock", "crashed"];

/**
 * The room that the labels need above a plot.
 * @param {Mark[]} marks
 */
export function roomForMarks(marks) {
  return marks.length > 0 ? lanes * laneHeightPx : 0;
}

/**
 * Draws a line for each mark, with a band behind one that lasted.
 * @param {ReturnType<typeof newPlot>} plot
 * @param {Mark[]} marks
 */
export function drawMarks({ element, x, top, bottom, width }, marks) {
  /** @type {{lane: number, left: number, right: number}[]} */
  const taken = [];
  /** @param {Mark} mark */
  const gravity = ({ kind }) => kindsByGravity.indexOf(kind);
  const groups = [];
  for (const mark of marks.toReversed().sort((a, b) => gravity(b) - gravity(a))) {
    const [begin, end] = [x(mark.begin_ms), x(mark.end_ms)];
    // A start is labelled on its right, so that it has room beside the crash before it.
    const labelWidth = letterWidthPx * mark.kind.length + 3;
    const isOnRight = mark.kind === "started" ? begin + labelWidth < width : begin < labelWidth;
    const [left, right] = isOnRight ? [begin, begin + labelWidth] : [begin - labelWidth, begin];
    const lane = [...Array(lanes).keys()].find((each) =>
      taken.every((other) => other.lane !== each || other.right <= left || other.left >= right),
    );
    const y = lane === undefined ? top : top - lane * laneHeightPx - 4;
    const parts = [
      svg("rect", { x: begin, y: top, width: end - begin, height: bottom - top }),
      svg("path", { d: `M${begin} ${lane === undefined ? y : y - 9}V${bottom}` }),
    ];
    if (lane !== undefined) {
      taken.push({ lane, left, right });
      const place = {
        x: begin + (isOnRight ? 3 : -3),
        y,
        "text-anchor": isOnRight ? "start" : "end",
      };
      parts.push(svg("text", place, [mark.kind]));
    }
    groups.push(svg("g", { class: `mark ${mark.kind}` }, parts));
  }
  // The gravest are drawn last, so that no other mark's line crosses their labels.
  element.append(...groups.reverse());
}
