// The plots over time.

import { plottedPercentiles } from "./distribution.js";
import { emptyNote, fillSection, pathText, svg, worded } from "./dom.js";
import {
  colourOf,
  decadesAround,
  durationAxis,
  linearAxis,
  newPlot,
  timeAxis,
  withReadout,
} from "./plot.js";
import { dateAndTime, duration, rate, roundDuration, timeOfDay } from "./units.js";

/** @param {View} view */
function axisOver({ intervals }) {
  return timeAxis(intervals[0]?.[0] ?? 0, intervals.at(-1)?.[1] ?? 0);
}

/**
 * @param {View} view
 * @param {number} index
 */
function intervalAt({ intervals }, index) {
  const [from, to] = intervals[index] ?? [0, 0];
  const title = `${dateAndTime(from)} to ${timeOfDay(to)}`;
  return { from, to, title, seconds: Math.max(to - from, 1) / 1000 };
}

/**
 * @param {View} view
 * @param {Detail["samples"]} samples not empty
 */
function percentilePlot(view, samples) {
  const points = samples.map(([index, count, ...values]) => {
    const { from, to, title, seconds } = intervalAt(view, index);
    const calls = `${title}: ${rate(count / seconds)} calls a second`;
    return { from, to, values, title: calls, figures: values.map(duration) };
  });
  const all = points.flatMap(({ values }) => values);
  const durations = durationAxis(decadesAround(Math.min(...all), Math.max(...all)));
  const plot = newPlot("percentiles", axisOver(view), durations);
  plottedPercentiles.forEach((_, series) => {
    // A value holds for its whole interval, and the line breaks where no call finished.
    const steps = points.map(({ from, to, values }, index) => {
      const start = points[index - 1]?.to === from ? "L" : "M";
      return `${start}${plot.x(from)} ${plot.y(values[series] ?? 0)}H${plot.x(to)}`;
    });
    plot.element.append(svg("path", { class: "line", style: colourOf(series), d: steps.join("") }));
  });
  const names = plottedPercentiles.map((name) => [name]);
  return withReadout(plot, points, points.length - 1, names);
}

/** @param {View} view with some self time */
function selfTimePlot(view) {
  const stacks = view.intervals.map((_, index) => {
    const interval = intervalAt(view, index);
    const parts = view.self_times.map(({ ns }) => (ns[index] ?? 0) / interval.seconds);
    return { ...interval, parts, figures: parts.map(duration) };
  });
  /** @param {number[]} parts */
  const sum = (parts) => parts.reduce((a, b) => a + b, 0);
  const highest = Math.max(...stacks.map(({ parts }) => sum(parts)));
  const plot = newPlot("self-time", axisOver(view), linearAxis(highest, roundDuration));
  view.self_times.forEach((_, series) => {
    const blocks = stacks.map(({ from, to, parts }) => {
      const [low, high] = [series, series + 1].map((end) => plot.y(sum(parts.slice(0, end))));
      return `M${plot.x(from)} ${low}H${plot.x(to)}V${high}H${plot.x(from)}Z`;
    });
    plot.element.append(
      svg("path", { class: "area", style: colourOf(series), d: blocks.join("") }),
    );
  });
  const names = view.self_times.map(({ name }) => worded(name));
  return withReadout(plot, stacks, stacks.length - 1, names);
}

/**
 * @param {View} view
 * @param {Detail | undefined} detail
 */
export function drawHistory(view, detail) {
  if (view.intervals.length === 0) return;
  const nothing = () => [emptyNote("No call finished in this time.")];
  const lines = detail?.samples.length ? percentilePlot(view, detail.samples) : nothing();
  fillSection("percentiles", "Percentiles over time", pathText(detail?.path ?? ""), lines);
  const areas = view.self_times.length > 0 ? selfTimePlot(view) : nothing();
  fillSection("self-time", "Self time", ["in each second"], areas);
}
