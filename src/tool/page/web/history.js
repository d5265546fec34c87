// The plots over time.

import { plottedPercentiles } from "./distribution.js";
import { byId, fillSection, pathText, svg, worded } from "./dom.js";
import { nothingIn } from "./lists.js";
import { drawMarks, roomForMarks } from "./marks.js";
import { colourOf, decadesAround, durationAxis, linearAxis, newPlot, withReadout } from "./plot.js";
import { timeAxis } from "./time_axis.js";
import { dateAndTime, duration, rate, roundDuration, timeOfDay } from "./units.js";

/** @import { Axis, Strip } from "./plot.js" */

// A readout names at most this many marks, the latest ones.
const mostNamedMarks = 6;
const mostStepsInANarrowPlot = 70;

/**
 * Gives each strip the marks since the strip before it. The last strip also gets those after it,
 * since no call finishes in a daemon that has hung or died.
 * @param {Strip[]} strips
 * @param {Mark[]} marks
 */
function withMarks(strips, marks) {
  return strips.map((strip, index) => {
    const from = strips[index - 1]?.to ?? 0;
    const to = index + 1 < strips.length ? strip.to : Number.POSITIVE_INFINITY;
    const within = marks.filter(({ begin_ms, end_ms }) => begin_ms <= to && end_ms > from);
    return { ...strip, marks: within.slice(-mostNamedMarks) };
  });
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
 * @param {Axis} times
 * @param {Detail["samples"]} samples not empty
 */
function percentilePlot(view, times, samples) {
  const points = samples.map(([index, count, ...values]) => {
    const { from, to, title, seconds } = intervalAt(view, index);
    const calls = `${title}: ${rate(count / seconds)} calls a second`;
    return { from, to, values, title: calls, figures: values.map(duration) };
  });
  const all = points.flatMap(({ values }) => values);
  const durations = durationAxis(decadesAround(Math.min(...all), Math.max(...all)));
  const plot = newPlot("percentiles", times, durations, roomForMarks(view.marks));
  plottedPercentiles.forEach((_, series) => {
    // A value holds for its whole interval, and the line breaks where no call finished.
    const steps = points.map(({ from, to, values }, index) => {
      const start = points[index - 1]?.to === from ? "L" : "M";
      return `${start}${plot.x(from)} ${plot.y(values[series] ?? 0)}H${plot.x(to)}`;
    });
    plot.element.append(svg("path", { class: "line", style: colourOf(series), d: steps.join("") }));
  });
  const names = plottedPercentiles.map((name) => [name]);
  drawMarks(plot, view.marks);
  return withReadout(plot, withMarks(points, view.marks), points.length - 1, names);
}

/**
 * @param {View} view with some self time
 * @param {Axis} times
 */
function selfTimePlot(view, times) {
  const stacks = view.intervals.map((_, index) => {
    const interval = intervalAt(view, index);
    const parts = view.self_times.map(({ ns }) => (ns[index] ?? 0) / interval.seconds);
    return { ...interval, parts, figures: parts.map(duration) };
  });
  /** @param {number[]} parts */
  const sum = (parts) => parts.reduce((a, b) => a + b, 0);
  const highest = Math.max(...stacks.map(({ parts }) => sum(parts)));
  const plot = newPlot(
    "self-time",
    times,
    linearAxis(highest, roundDuration),
    roomForMarks(view.marks),
  );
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
  drawMarks(plot, view.marks);
  return withReadout(plot, withMarks(stacks, view.marks), stacks.length - 1, names);
}

/**
 * The plots measure their sections, so this comes before any of them is drawn.
 * @param {View} view
 */
export function layOutHistory(view) {
  const isBusy = view.intervals.length > mostStepsInANarrowPlot || view.marks.length > 1;
  for (const id of ["percentiles", "self-time"]) {
    byId(id).hidden = view.intervals.length === 0;
    byId(id).classList.toggle("wide", isBusy);
  }
}

/**
 * @param {View} view
 * @param {Detail | undefined} detail
 */
export function drawHistory(view, detail) {
  if (view.intervals.length === 0) return;
  const times = timeAxis(view);
  const lines = detail?.samples.length
    ? percentilePlot(view, times, detail.samples)
    : nothingIn(detail);
  fillSection("percentiles", "Percentiles over time", pathText(detail?.path ?? ""), lines);
  const areas = view.self_times.length > 0 ? selfTimePlot(view, times) : nothingIn(undefined);
  fillSection("self-time", "Self time", ["in each second"], areas);
}
