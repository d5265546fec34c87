// The axis of the plots over time. A history has steps of 10 s where it matters, and of minutes
// elsewhere. On one scale the short steps would be too narrow to see, so the axis is cut into
// stretches, each with a scale of its own.

import { multiplesBetween } from "./plot.js";
import { timeOfDay } from "./units.js";

/** @import { Axis } from "./plot.js" */

/**
 * @typedef {object} Stretch
 * @property {number} from
 * @property {number} to
 * @property {number} weight the width of each of its steps, beside those of other stretches
 * @property {number[]} stepsMs
 */

const tickStepsSec = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
const dayMs = 86400e3;

// One scale will do if it gives each short step this share of the plot.
const leastStepShare = 1 / 120;
// Fewer steps than this get no stretch of their own beside longer steps.
const fewestSteps = 3;
// Even a stretch of one step is as wide as this many of the longest steps.
const leastStretchWeight = 16;
// A stretch gets at least this part of the width that one scale would give it, so that hours of
// long steps have room for their times.
const leastPartOfTrueWidth = 1 / 4;

/** @param {number} stepMs */
function weightOf(stepMs) {
  return stepMs <= 15.5e3 ? 8 : stepMs <= 180e3 ? 2 : 1;
}

/** @param {Stretch} stretch */
function usualStepMs({ stepsMs }) {
  return stepsMs.toSorted((a, b) => a - b)[stepsMs.length >> 1] ?? 0;
}

/**
 * Whether the stretch can take in its neighbour, and still have much the same scale.
 * @param {Stretch} stretch
 * @param {Stretch} other
 */
function canTake(stretch, other) {
  const isBrief = other.to - other.from < (stretch.to - stretch.from) / 2;
  const isFew = other.stepsMs.length < fewestSteps;
  return stretch.weight === other.weight || (isFew && (isBrief || other.weight > stretch.weight));
}

/**
 * @param {Stretch[]} stretches
 * @param {(earlier: Stretch, later: Stretch) => number | false} weightIfJoined
 */
function joined(stretches, weightIfJoined) {
  /** @type {Stretch[]} */
  const result = [];
  for (const later of stretches) {
    const earlier = result.at(-1);
    const weight = earlier && weightIfJoined(earlier, later);
    if (!earlier || !weight) result.push({ ...later });
    else
      Object.assign(earlier, {
        to: later.to,
        weight,
        stepsMs: [...earlier.stepsMs, ...later.stepsMs],
      });
  }
  return result;
}

/** @param {number[]} edges the times between steps, in order */
function stretchesBetween(edges) {
  const steps = edges.slice(1).map((to, index) => {
    const from = edges[index] ?? to;
    return { from, to, weight: weightOf(to - from), stepsMs: [to - from] };
  });
  const alike = joined(steps, (a, b) => a.weight === b.weight && a.weight);
  const stretches = joined(alike, (a, b) => (canTake(a, b) ? a.weight : canTake(b, a) && b.weight));
  const wholeMs = (edges.at(-1) ?? 0) - (edges[0] ?? 0);
  const isCramped = stretches.some((each) => usualStepMs(each) < leastStepShare * wholeMs);
  return isCramped ? stretches : joined(stretches, () => 1);
}

/**
 * @param {Stretch} stretch
 * @param {number} most
 */
function ticksOf({ from, to }, most) {
  const leastMs = (to - from) / most;
  const stepSec = tickStepsSec.find((each) => each * 1000 >= leastMs);
  return multiplesBetween(from, to, stepSec ? stepSec * 1000 : Math.ceil(leastMs / dayMs) * dayMs);
}

/** @param {Stretch} stretch */
function captionOf(stretch) {
  const seconds = usualStepMs(stretch) / 1000;
  const step =
    seconds < 55
      ? `${Number(seconds.toPrecision(seconds < 10 ? 1 : 2))} s`
      : `${Math.round(seconds / 60)} min`;
  return stretch.stepsMs.length < fewestSteps ? "" : `steps of ${step}`;
}

/**
 * The axis reaches to every mark, since a crash may come after the last interval or before the
 * first.
 * @param {View} view with some intervals
 * @returns {Axis}
 */
export function timeAxis({ intervals, marks }) {
  const edges = intervals.flat();
  const times = [...edges, ...marks.map(({ end_ms }) => end_ms)];
  const [firstMs, lastMs] = [Math.min(...times), Math.max(...times)];
  const stretches = stretchesBetween([...new Set([firstMs, ...edges, lastMs])]);
  const widthOfSteps = stretches.reduce((sum, each) => sum + each.weight * each.stepsMs.length, 0);
  const leastWidthPerMs = (leastPartOfTrueWidth * widthOfSteps) / (lastMs - firstMs);
  let total = 0;
  const placed = stretches.map((stretch) => {
    const least = Math.max(leastStretchWeight, leastWidthPerMs * (stretch.to - stretch.from));
    const width = Math.max(stretch.weight * stretch.stepsMs.length, least);
    total += width;
    return { ...stretch, left: total - width, width };
  });
  /** @param {number} ms */
  const position = (ms) => {
    const stretch = placed.find(({ to }) => ms <= to);
    if (!stretch) return 1;
    const part = Math.max(ms - stretch.from, 0) / (stretch.to - stretch.from);
    return (stretch.left + part * stretch.width) / total;
  };
  /** @param {number} most */
  const ticks = (most) => {
    const all = placed.flatMap((stretch) => ticksOf(stretch, (most * stretch.width) / total));
    // Where two stretches meet, the later one's tick stays.
    let next = Number.POSITIVE_INFINITY;
    return all.toReversed().filter((ms) => {
      if (next - position(ms) < 0.99 / most) return false;
      next = position(ms);
      return true;
    });
  };
  return {
    position,
    ticks,
    label: (ms) => (ms % dayMs === 0 ? new Date(ms).toISOString().slice(0, 10) : timeOfDay(ms)),
    parts: placed.length > 1 ? placed.map((each) => ({ ...each, caption: captionOf(each) })) : [],
  };
}
