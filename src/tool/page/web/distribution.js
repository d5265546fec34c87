// One row's latency distribution.

import { fillSection, pathText, svg } from "./dom.js";
import { nothingIn } from "./lists.js";
import { colourOf, decadesAround, durationAxis, linearAxis, newPlot, withReadout } from "./plot.js";
import { duration, share, whole } from "./units.js";

const mostBars = 60;
// A bar must span several of the histogram's buckets, or the bars would alternate in height.
const mostBarsPerDecade = 20;
const mostRoughBarsPerDecade = 8;
// The tail matters most, so even a bar of one call must be visible.
const lowestBarPx = 2;

export const plottedPercentiles = ["p50", "p90", "p99"];

/**
 * @param {Detail} detail with a histogram
 * @param {string[]} columns
 */
function distributionPlot({ cells, histogram, is_rough }, columns) {
  const marks = plottedPercentiles.map((name) => cells[columns.indexOf(name)] ?? 0);
  const values = [...histogram.map(([ns]) => ns), ...marks];
  const decades = decadesAround(Math.min(...values), Math.max(...values));
  const perDecade = Math.min(
    Math.floor(mostBars / (decades.high - decades.low)),
    is_rough ? mostRoughBarsPerDecade : mostBarsPerDecade,
  );
  /** @type {Map<number, number>} */
  const bars = new Map();
  let calls = 0;
  for (const [ns, count] of histogram) {
    const bar = Math.floor(Math.log10(Math.max(ns, 1)) * perDecade);
    bars.set(bar, (bars.get(bar) ?? 0) + count);
    calls += count;
  }

  const counts = [...bars.values()];
  const shares = linearAxis((Math.max(...counts) / calls) * 100, (share) => `${whole(share)}%`);
  const plot = newPlot("distribution", durationAxis(decades), shares);
  const strips = [...bars].map(([bar, count]) => {
    const [from, to] = [10 ** (bar / perDecade), 10 ** ((bar + 1) / perDecade)];
    const height = Math.max(plot.bottom - plot.y((count / calls) * 100), lowestBarPx);
    const width = Math.max(plot.x(to) - plot.x(from) - 1, 1);
    plot.element.append(
      svg("rect", { class: "bar", x: plot.x(from), y: plot.bottom - height, width, height }),
    );
    const part = share(count / calls);
    const title = `${duration(from)} to ${duration(to)}: ${whole(count)} calls, ${part}`;
    return { from, to, title, figures: marks.map(duration) };
  });
  marks.forEach((ns, series) => {
    const d = `M${plot.x(ns)} ${plot.top}V${plot.bottom}`;
    plot.element.append(svg("path", { class: "marker", style: colourOf(series), d }));
  });
  const names = plottedPercentiles.map((name) => [name]);
  return withReadout(plot, strips, counts.indexOf(Math.max(...counts)), names);
}

/**
 * @param {View} view
 * @param {Detail | undefined} detail
 */
export function drawDistribution(view, detail) {
  const content = detail?.histogram.length
    ? distributionPlot(detail, view.columns)
    : nothingIn(detail);
  fillSection("distribution", "Distribution", pathText(detail?.path ?? ""), content);
}
