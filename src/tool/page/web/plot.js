// Axes, a frame and a legend, for every plot.

import { html, svg } from "./dom.js";
import { roundDuration, timeOfDay } from "./units.js";

/**
 * @typedef {object} Axis
 * @property {(value: number) => number} share from 0 at one end to 1 at the other
 * @property {(most: number) => number[]} ticks
 * @property {(value: number) => string} label
 */

const plotHeightPx = 170;
const plotMargin = { left: 50, right: 22, top: 8, bottom: 22 };
const tickSpacingPx = 62;

const timeStepsSec = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
const dayMs = 86400e3;

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiplesBetween(low, high, step) {
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/**
 * The first of 1, 2, 5, 10, 20 and so on that is no less than `least`.
 * @param {number} least
 */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
}

/**
 * From 0 to a round number.
 * @param {number} highest
 * @param {(value: number) => string} label
 * @returns {Axis}
 */
export function linearAxis(highest, label) {
  const step = roundStep((highest || 1) / 4);
  const top = Math.ceil((highest || 1) / step) * step;
  return { share: (value) => value / top, ticks: () => multiplesBetween(0, top, step), label };
}

/**
 * The whole powers of ten that hold these durations.
 * @param {number} lowestNs
 * @param {number} highestNs
 */
export function decadesAround(lowestNs, highestNs) {
  const low = Math.floor(Math.log10(Math.max(lowestNs, 1)));
  return { low, high: Math.floor(Math.log10(Math.max(highestNs, 1))) + 1 };
}

/**
 * Logarithmic.
 * @param {{low: number, high: number}} decades
 * @returns {Axis}
 */
export function durationAxis({ low, high }) {
  return {
    share: (ns) => (Math.log10(Math.max(ns, 1)) - low) / (high - low),
    ticks: (most) => {
      const powers = multiplesBetween(low, high, Math.ceil((high - low) / most));
      const factors = (high - low) * 3 <= most ? [1, 2, 5] : [1];
      return powers
        .flatMap((power) => factors.map((factor) => factor * 10 ** power))
        .filter((ns) => ns <= 10 ** high);
    },
    label: roundDuration,
  };
}

/**
 * @param {number} beginMs
 * @param {number} endMs
 * @returns {Axis}
 */
export function timeAxis(beginMs, endMs) {
  const lengthMs = Math.max(endMs - beginMs, 1);
  return {
    share: (ms) => (ms - beginMs) / lengthMs,
    ticks: (most) => {
      const leastMs = lengthMs / most;
      const stepSec = timeStepsSec.find((each) => each * 1000 >= leastMs);
      const stepMs = stepSec ? stepSec * 1000 : Math.ceil(leastMs / dayMs) * dayMs;
      return multiplesBetween(beginMs, endMs, stepMs);
    },
    label: (ms) => (ms % dayMs === 0 ? new Date(ms).toISOString().slice(0, 10) : timeOfDay(ms)),
  };
}

/**
 * An empty plot that fits `section`, with functions that turn values into places in it.
 * @param {HTMLElement} section
 * @param {Axis} across
 * @param {Axis} up
 */
export function newPlot(section, across, up) {
  const { paddingLeft } = getComputedStyle(section);
  const width = section.clientWidth - 2 * Number.parseFloat(paddingLeft);
  const { left, top } = plotMargin;
  const right = Math.max(width - plotMargin.right, left + tickSpacingPx);
  const bottom = plotHeightPx - plotMargin.bottom;
  /** @param {number} value */
  const x = (value) => left + across.share(value) * (right - left);
  /** @param {number} value */
  const y = (value) => bottom - up.share(value) * (bottom - top);

  const element = svg("svg", { height: plotHeightPx });
  for (const tick of up.ticks(6)) {
    element.append(
      svg("path", { class: "grid", d: `M${left} ${y(tick)}H${right}` }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, [up.label(tick)]),
    );
  }
  for (const tick of across.ticks(Math.floor((right - left) / tickSpacingPx))) {
    element.append(
      svg("path", { class: "grid", d: `M${x(tick)} ${top}V${bottom + 4}` }),
      svg("text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, [across.label(tick)]),
    );
  }

  /**
   * Gives a strip of the plot a tooltip.
   * @param {number} from
   * @param {number} to
   * @param {string} text
   */
  const explain = (from, to, text) => {
    const strip = { x: x(from), width: x(to) - x(from), y: top, height: bottom - top };
    element.append(svg("rect", { class: "probe", ...strip }, [svg("title", {}, [text])]));
  };
  return { element, x, y, top, bottom, explain };
}

/** @param {number} series */
export function colourOf(series) {
  return `color: var(--series-${series})`;
}

/** @param {string[]} names in the order of the series */
export function legend(names) {
  const keys = names.map((name, series) =>
    html("span", {}, [html("i", { style: colourOf(series) }), name]),
  );
  return html("p", { class: "legend" }, keys);
}
