// Axes, a frame and a legend, for every plot.

import { byId, html, svg, worded } from "./dom.js";
import { roundDuration } from "./units.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Strip a part of a plot that the reader can point at
 * @property {number} from
 * @property {number} to
 * @property {string} title
 * @property {string[]} figures one for each series
 * @property {Mark[]} [marks] what happened to the service then
 */

/**
 * @typedef {object} Axis
 * @property {(value: number) => number} position from 0 at one end to 1 at the other
 * @property {(most: number) => number[]} ticks
 * @property {(value: number) => string} label
 * @property {{from: number, to: number, caption: string}[]} [parts] if it has several scales
 */

const areaHeightPx = 140;
const captionHeightPx = 16;
const plotMargin = { left: 50, right: 22, top: 8, bottom: 22 };
const tickSpacingPx = 62;

/**
 * For each plot, the middle of the strip that the reader last pointed at.
 * @type {Map<string, number>}
 */
const pointedAt = new Map();

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
export function multiplesBetween(low, high, step) {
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
 * An axis from 0 to a round number that is at least `highest`.
 * @param {number} highest
 * @param {(value: number) => string} label
 * @returns {Axis}
 */
export function linearAxis(highest, label) {
  const step = roundStep((highest || 1) / 4);
  const top = Math.ceil((highest || 1) / step) * step;
  return { position: (value) => value / top, ticks: () => multiplesBetween(0, top, step), label };
}

/**
 * The exponents of the powers of ten just below and above these durations.
 * @param {number} lowestNs
 * @param {number} highestNs
 */
export function decadesAround(lowestNs, highestNs) {
  const low = Math.floor(Math.log10(Math.max(lowestNs, 1)));
  return { low, high: Math.floor(Math.log10(Math.max(highestNs, 1))) + 1 };
}

/**
 * A logarithmic axis of durations.
 * @param {{low: number, high: number}} decades
 * @returns {Axis}
 */
export function durationAxis({ low, high }) {
  return {
    position: (ns) => (Math.log10(Math.max(ns, 1)) - low) / (high - low),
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
 * An empty plot that fits its section, with functions that turn values into places in it.
 * @param {string} id
 * @param {Axis} across
 * @param {Axis} up
 */
export function newPlot(id, across, up, roomAbovePx = 0) {
  const section = byId(id);
  const { paddingLeft } = getComputedStyle(section);
  const width = section.clientWidth - 2 * Number.parseFloat(paddingLeft);
  const [left, top] = [plotMargin.left, plotMargin.top + roomAbovePx];
  const right = Math.max(width - plotMargin.right, left + tickSpacingPx);
  const bottom = top + areaHeightPx;
  const height = bottom + plotMargin.bottom + (across.parts?.length ? captionHeightPx : 0);
  /** @param {number} value */
  const x = (value) => left + across.position(value) * (right - left);
  /** @param {number} value */
  const y = (value) => bottom - up.position(value) * (bottom - top);

  const element = svg("g");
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
  for (const { from, to, caption } of across.parts ?? []) {
    const y = bottom + plotMargin.bottom;
    const bracket = `M${x(from) + 1} ${y - 3}v3H${x(to) - 1}v-3`;
    element.append(svg("path", { class: "scale", d: bracket }));
    if (x(from) > left)
      element.append(svg("path", { class: "scale cut", d: `M${x(from)} ${top}V${bottom}` }));
    const place = {
      class: "caption",
      x: (x(from) + x(to)) / 2,
      y: y + 12,
      "text-anchor": "middle",
    };
    if (x(to) - x(from) > tickSpacingPx * 1.4) element.append(svg("text", place, [caption]));
  }

  return { id, element, x, y, top, bottom, width, height };
}

/** @param {number} series */
export function colourOf(series) {
  return `color: var(--series-${series})`;
}

/**
 * The plot, with one strip's figures written under it. The pointer, a finger or the arrow keys
 * choose the strip.
 * @param {ReturnType<typeof newPlot>} plot
 * @param {Strip[]} strips from left to right
 * @param {number} usual the index of the strip to show until the reader chooses one
 * @param {Child[][]} names of the series
 */
export function withReadout({ id, element, x, top, bottom, width, height }, strips, usual, names) {
  const at = pointedAt.get(id) ?? Number.NaN;
  const found = strips.findIndex(({ from, to }) => from <= at && at < to);
  const index = found < 0 ? usual : found;
  const strip = strips[index];
  if (!strip) return [];

  /** @param {Strip | undefined} chosen */
  const point = (chosen) => {
    if (!chosen || chosen === strip) return;
    // Pointing at the default strip again makes the readout follow the latest figures.
    if (chosen === strips[usual]) pointedAt.delete(id);
    else pointedAt.set(id, (chosen.from + chosen.to) / 2);
    document.dispatchEvent(new Event("point"));
  };
  /** @param {PointerEvent} event */
  const onPointer = ({ clientX, currentTarget }) => {
    const place = clientX - /** @type {Element} */ (currentTarget).getBoundingClientRect().left;
    point(strips.find(({ to }) => x(to) >= place) ?? strips.at(-1));
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") {
      point(strips[index + (key === "ArrowLeft" ? -1 : 1)]);
    }
  };
  const mark = svg("rect", {
    class: "probe",
    x: x(strip.from),
    y: top,
    width: Math.max(x(strip.to) - x(strip.from), 1),
    height: bottom - top,
  });
  const attributes = {
    height,
    // Paper has another width than the screen.
    viewBox: `0 0 ${Math.max(width, 1)} ${height}`,
    tabindex: 0,
    role: "img",
    "aria-label": "A plot. The left and right keys move along it.",
    onpointerdown: onPointer,
    onpointermove: onPointer,
    onkeydown,
  };
  const keys = names.map((name, series) => {
    const figure = html("b", {}, [strip.figures[series] ?? ""]);
    return html("span", {}, [html("i", { style: colourOf(series) }), ...name, " ", figure]);
  });
  const title = html("span", { class: "readout" }, [strip.title]);
  const notes = (strip.marks ?? []).map(({ kind, text }) =>
    html("span", { class: `mark ${kind}` }, worded(text)),
  );
  const legend = html("p", { class: "legend" }, [title, ...keys, ...notes]);
  return [svg("svg", attributes, [mark, element]), legend];
}
