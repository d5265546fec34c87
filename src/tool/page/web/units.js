// Writes numbers, durations and times for people to read.

/** @type {[name: string, ns: number, limit: number][]} */
const largerUnits = [
  ["µs", 1e3, 999.5],
  ["ms", 1e6, 999.5],
  ["s", 1e9, 99.95],
  ["min", 6e10, 99.95],
  ["h", 3.6e12, 99.95],
];

/**
 * Writes a duration as the command's tables do: "682 µs", "1.25 s".
 * @param {number} ns
 */
export function duration(ns) {
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  const [name, size] = largerUnits.find(([, each, limit]) => ns / each < limit) ?? ["d", 8.64e13];
  // These are the steps of format::Readable, so that both round the same way.
  let [scaled, decimals] = [ns / size, 0];
  for (; decimals < 2 && scaled < 99.95; decimals++) scaled *= 10;
  return `${(Math.round(scaled) / 10 ** decimals).toFixed(decimals)} ${name}`;
}

/**
 * For an axis: "1 ms", not "1.00 ms".
 * @param {number} ns
 */
export function roundDuration(ns) {
  if (ns === 0) return "0";
  const [name, size] = largerUnits.slice(0, 3).findLast(([, each]) => ns >= each) ?? ["ns", 1];
  return `${whole(ns / size)} ${name}`;
}

/**
 * Puts commas into a whole number. Any other text stays as it is.
 * @param {string} text
 */
export function grouped(text) {
  return /^-?\d+$/.test(text) ? text.replace(/\B(?=(\d{3})+$)/g, ",") : text;
}

/** @param {number} count */
export function whole(count) {
  return grouped(String(Number(count.toFixed(3))));
}

/** @param {number} perSecond */
export function rate(perSecond) {
  return perSecond >= 99.95 ? whole(Math.round(perSecond)) : `${Number(perSecond.toPrecision(3))}`;
}

/**
 * Writes a ratio as a percentage. One failure in a million calls must not read as 0.0%.
 * @param {number} ratio
 */
export function share(ratio) {
  return ratio > 0 && ratio < 0.0005 ? "<0.1%" : `${(100 * ratio).toFixed(1)}%`;
}

/** @param {number} unixMs */
export function dateAndTime(unixMs) {
  return `${new Date(unixMs).toISOString().slice(0, 10)} ${timeOfDay(unixMs)}`;
}

/**
 * In UTC, as snapshots are.
 * @param {number} unixMs
 */
export function timeOfDay(unixMs) {
  return new Date(unixMs).toISOString().slice(11, 19);
}
