// What page.cpp gives the script: inside the page, and as the answer to "data?CHOICES". A served
// page is sent only what it shows, and an exported one holds all that it could.
//
// Durations are nanoseconds, times are milliseconds since the Unix epoch, and null is no data.

/** Printable already, with users' text between U+2068 and U+2069. */
type Wording = string;

interface Page {
  /** 0 for a page that was exported. */
  refresh_ms: number;
  /** When the figures were read. */
  time_ms: number;
  /** Those that the reader can choose. */
  windows: string[];
  notices: Wording[];
  /** Of every service. */
  alarms: Listed<Alarm>;
  /** With no items while one is in view. */
  services: Listed<Service>;
  view: View | null;
}

/** The items that are shown, out of `count`. */
interface Listed<Item> {
  items: Item[];
  count: number;
}

interface Alarm {
  key: string;
  service: string;
  /** "stuck", "deadlock", or the service's state. */
  kind: string;
  headline: Wording;
  lines: Wording[];
}

/** Of the service's main row, which is the one with most time. */
interface Figures {
  row: Wording;
  rate: number | null;
  p99: number | null;
  error_ratio: number | null;
  percentile_error: number | null;
  window: Wording;
  stuck: Wording;
}

interface Service extends Figures {
  service: string;
  state: string;
  /** Since when, if it is not live. */
  since: Wording;
  processes: number;
}

interface Process extends Figures {
  pid: number;
  state: string;
  since: Wording;
  uptime: number;
}

interface View {
  summary: Service;
  /** Where the figures come from, and what time they cover. */
  facts: Wording[];
  columns: string[];
  row_count: number;
  /** Depth first: the rows that are wide enough for the icicle chart. The first is the root. */
  boxes: Box[];
  /** A served page has the table as it is shown. */
  listing?: Listing;
  /** An exported page has every row, depth first. */
  rows?: Row[];
  /** Of the chosen row if it is there, and first of the one that took most time. */
  details: Detail[];
  /** In the order of time. */
  intervals: [begin_ms: number, end_ms: number][];
  /** The rows with most self time, and then the rest together: for each interval, their sum. */
  self_times: { name: Wording; ns: number[] }[];
  processes: Listed<Process>;
  open_calls: Listed<{ key: string; text: Wording; age: number; stuck: boolean }>;
  slow_calls: Listed<SlowCall>;
  counters: Listed<{ path: string; value: string }>;
}

interface Box {
  name: string;
  /** 0 for the root, which is no row. */
  level: number;
  total: number;
  self: number;
  /** Its children's weight. Its own is that or its total, whichever is more. */
  inner: number;
  /** Those that have any weight. */
  children: number;
}

/** One for each of the view's columns. */
type Cells = (number | null)[];

interface Row {
  path: string;
  depth: number;
  is_timed: boolean;
  stuck: boolean;
  is_rough: boolean;
  cells: Cells;
}

interface Line {
  path: string;
  /** The path, less that of the line that it is under. */
  label: string;
  indent: number;
  /** How many lines are under it, folded or not. */
  below: number;
  folded: boolean;
  /** A call is stuck in it, or in what it folds away. */
  stuck: boolean;
  /** Its percentiles are worse than 1%. */
  is_rough: boolean;
  cells: Cells;
}

interface Listing extends Listed<Line> {
  from: number;
}

interface Detail {
  path: string;
  is_rough: boolean;
  cells: Cells;
  histogram: [lowest_ns: number, count: number][];
  slowest: [label: string, ns: number][];
  /** For the intervals in which a call ended. */
  samples: [interval: number, count: number, p50: number, p90: number, p99: number][];
}

interface SlowCall {
  key: string;
  text: Wording;
  ns: number;
  began: Wording;
  /** A served page has it only for the call that is open. */
  story: { indent: number; figure: string; text: Wording; share: number | null }[];
}
