// The plots over time.

import { plottedPercentiles } from "./distribution.js";
import { byId, emptyNote, fillSection, svg } from "./dom.js";
import {
  colourOf,
  decadesAround,
  durationAxis,
  legend,
  linearAxis,
  newPlot,
  timeAxis,
} from "./plot.js";
import { duration, roundDuration, timeOfDay, whole } from "./units.js";

// The rows with most self time have a colour each, and the rest share one.
const colouredRows = 5;

/** @param {Interval[]} history not empty */
function axisOver(history) {
  return timeAxis(history[0]?.begin_ms ?? 0, history.at(-1)?.end_ms ?? 0);
}

/**
 * @param {ReturnType<typeof newPlot>} plot
 * @param {Interval} interval
 * @param {string[]} figures
 */
function explainInterval(plot, { begin_ms, end_ms }, figures) {
  const times = `${timeOfDay(begin_ms)} to ${timeOfDay(end_ms)}`;
  plot.explain(begin_ms, end_ms, `${times}: ${figures.join(", ")}`);
}

/**
 * @param {HTMLElement} section
 * @param {Interval[]} history
 * @param {number} rowIndex
 */
function percentilePlot(section, history, rowIndex) {
  const points = history.flatMap((interval) => {
    const sample = interval.rows.find(([index]) => index === rowIndex);
    return sample ? [{ interval, values: sample.slice(2) }] : [];
  });
  if (points.length === 0) return [emptyNote("No call finished in this time.")];

  const all = points.flatMap(({ values }) => values);
  const durations = durationAxis(decadesAround(Math.min(...all), Math.max(...all)));
  const plot = newPlot(section, axisOver(history), durations);
  plottedPercentiles.forEach((_, series) => {
    // A value holds for its whole interval, and the line breaks where no call finished.
    const steps = points.map(({ interval, values }, index) => {
      const joined = points[index - 1]?.interval.end_ms === interval.begin_ms;
      const y = plot.y(values[series] ?? 0);
      return `${joined ? "L" : "M"}${plot.x(interval.begin_ms)} ${y}H${plot.x(interval.end_ms)}`;
    });
    plot.element.append(svg("path", { class: "line", style: colourOf(series), d: steps.join("") }));
  });
  for (const { interval, values } of points) {
    const figures = values.map((ns, series) => `${plottedPercentiles[series]} ${duration(ns)}`);
    explainInterval(plot, interval, figures);
  }
  return [plot.element, legend(plottedPercentiles)];
}

/**
 * The indexes of the rows that have self time, most first.
 * @param {Interval[]} history
 */
function rowsBySelfTime(history) {
  /** @type {Map<number, number>} */
  const sums = new Map();
  for (const [index, self] of history.flatMap((interval) => interval.rows)) {
    if (self > 0) sums.set(index, (sums.get(index) ?? 0) + self);
  }
  return [...sums].sort((a, b) => b[1] - a[1]).map(([index]) => index);
}

/**
 * @param {HTMLElement} section
 * @param {View} view
 */
function selfTimePlot(section, { history, table: { rows } }) {
  const ranked = rowsBySelfTime(history);
  if (ranked.length === 0) return [emptyNote("No call finished in this time.")];
  const coloured = ranked.slice(0, colouredRows);
  const names = coloured.map((index) => rows[index]?.path ?? "");
  if (ranked.length > coloured.length) names.push(`${whole(ranked.length - colouredRows)} more`);

  // For each interval, each series' nanoseconds a second.
  const stacks = history.map((interval) => {
    const seconds = Math.max(interval.end_ms - interval.begin_ms, 1) / 1000;
    const parts = names.map(() => 0);
    for (const [index, self] of interval.rows) {
      const series = coloured.includes(index) ? coloured.indexOf(index) : colouredRows;
      if (self > 0) parts[series] = (parts[series] ?? 0) + self / seconds;
    }
    return { interval, parts };
  });
  /** @param {number[]} parts */
  const sum = (parts) => parts.reduce((a, b) => a + b, 0);
  const highest = Math.max(...stacks.map(({ parts }) => sum(parts)));
  const perSecond = linearAxis(highest, roundDuration);
  const plot = newPlot(section, axisOver(history), perSecond);
  names.forEach((_, series) => {
    const blocks = stacks.map(({ interval, parts }) => {
      const [left, right] = [plot.x(interval.begin_ms), plot.x(interval.end_ms)];
      const [low, high] = [series, series + 1].map((end) => plot.y(sum(parts.slice(0, end))));
      return `M${left} ${low}H${right}V${high}H${left}Z`;
    });
    plot.element.append(
      svg("path", { class: "area", style: colourOf(series), d: blocks.join("") }),
    );
  });
  for (const { interval, parts } of stacks) {
    const figures = parts.map((ns, series) => `${names[series]} ${duration(ns)}`);
    explainInterval(plot, interval, figures);
  }
  return [plot.element, legend(names)];
}

/**
 * @param {View} view
 * @param {Row | undefined} selected
 */
export function drawHistory(view, selected) {
  if (view.history.length === 0) return;
  const [percentiles, selfTime] = [byId("percentiles"), byId("self-time")];
  const rowIndex = selected ? view.table.rows.indexOf(selected) : -1;
  const lines = percentilePlot(percentiles, view.history, rowIndex);
  fillSection(percentiles, "Percentiles over time", selected?.path ?? "", lines);
  fillSection(selfTime, "Self time", "in each second", selfTimePlot(selfTime, view));
}
