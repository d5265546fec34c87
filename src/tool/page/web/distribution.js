// One row's latency distribution.

import { byId, emptyNote, fillSection, svg } from "./dom.js";
import { colourOf, decadesAround, durationAxis, legend, linearAxis, newPlot } from "./plot.js";
import { duration, whole } from "./units.js";

const mostBars = 60;
// A bar must span several of the histogram's buckets, or the bars would alternate in height.
const mostBarsPerDecade = 20;
// The tail matters most, so that a single call must show.
const lowestBarPx = 2;

/** @type {("p50" | "p90" | "p99")[]} */
export const plottedPercentiles = ["p50", "p90", "p99"];

/**
 * @param {HTMLElement} section
 * @param {Row} row
 * @param {Timer["histogram"]} histogram not empty
 */
function distributionPlot(section, row, histogram) {
  const marks = plottedPercentiles.map((name) => row[name] ?? 0);
  const values = [...histogram.map(([ns]) => ns), ...marks];
  const decades = decadesAround(Math.min(...values), Math.max(...values));
  const perDecade = Math.min(
    Math.floor(mostBars / (decades.high - decades.low)),
    mostBarsPerDecade,
  );
  /** @type {Map<number, number>} */
  const bars = new Map();
  let calls = 0;
  for (const [ns, count] of histogram) {
    const bar = Math.floor(Math.log10(Math.max(ns, 1)) * perDecade);
    bars.set(bar, (bars.get(bar) ?? 0) + count);
    calls += count;
  }

  const shares = linearAxis(
    (Math.max(...bars.values()) / calls) * 100,
    (share) => `${whole(share)}%`,
  );
  const plot = newPlot(section, durationAxis(decades), shares);
  for (const [bar, count] of bars) {
    const [from, to] = [10 ** (bar / perDecade), 10 ** ((bar + 1) / perDecade)];
    const height = Math.max(plot.bottom - plot.y((count / calls) * 100), lowestBarPx);
    const width = Math.max(plot.x(to) - plot.x(from) - 1, 1);
    plot.element.append(
      svg("rect", { class: "bar", x: plot.x(from), y: plot.bottom - height, width, height }),
    );
    plot.explain(from, to, `${duration(from)} to ${duration(to)}: ${whole(count)}`);
  }
  marks.forEach((ns, series) => {
    const d = `M${plot.x(ns)} ${plot.top}V${plot.bottom}`;
    plot.element.append(svg("path", { class: "marker", style: colourOf(series), d }));
  });
  const names = plottedPercentiles.map((name) => `${name} ${duration(row[name] ?? 0)}`);
  return [plot.element, legend(names)];
}

/**
 * @param {Row | undefined} row
 * @param {Timer | undefined} timer
 */
export function drawDistribution(row, timer) {
  const section = byId("distribution");
  const content =
    row && timer?.histogram.length
      ? distributionPlot(section, row, timer.histogram)
      : [emptyNote("No call has finished.")];
  fillSection(section, "Distribution", row?.path ?? "", content);
}
