// What page.cpp puts in the page. Durations are nanoseconds, times are milliseconds since the Unix
// epoch, and null is no data.

interface Page {
  /** 0 for a page that was exported. */
  refresh_ms: number;
  problems: string[];
  views: View[];
}

interface View {
  name: string;
  /** Where the figures come from, and what time they cover. */
  facts: string[];
  notices: string[];
  snapshot: Snapshot;
  /** Depth first. */
  table: { rows: Row[] };
  /** In the order of time. */
  history: Interval[];
}

type Column =
  | "count"
  | "total"
  | "self"
  | "percent"
  | "mean"
  | "p50"
  | "p90"
  | "p99"
  | "p999"
  | "max"
  | "slow_count"
  | "open";

interface Row extends Record<Column, number | null> {
  path: string;
  name: string;
  depth: number;
}

interface Interval {
  begin_ms: number;
  end_ms: number;
  /** The rows that finished a call in it. */
  rows: Sample[];
}

type Sample = [row: number, self: number, p50: number, p90: number, p99: number];

/** The part of the snapshot format that the page reads. */
interface Snapshot {
  timers: Timer[];
  counters: { path: string; value: number }[];
  open: (Call & { age_ns: number; stuck: boolean })[];
  slow_calls: (Call & { ns: number; began: string })[];
  health: Record<string, number>;
}

interface Timer {
  path: string;
  histogram: [lowest_ns: number, count: number][];
  slowest: { label: string; ns: number }[];
}

interface Call {
  path: string;
  label: string | null;
  thread: number;
}
