// The data that page/data.cpp gives the scripts, both inside the page and as the answer to
// "data?CHOICES". A served page is sent only what it shows. An exported or paused page is
// whole: it holds all that it could ever show.
//
// Durations are nanoseconds, times are milliseconds since the Unix epoch, and null is no data.

/** Text with no control characters. Each piece of a user's text is between U+2068 and U+2069. */
type Wording = string;

interface Page {
  /** 0 for a page that was exported. */
  refresh_ms: number;
  /** When the figures were read. */
  time_ms: number;
  is_whole: boolean;
  /** The windows that the reader can choose. */
  windows: string[];
  notices: Listed<Wording>;
  /** The alarms of every service. */
  alarms: Listed<Alarm>;
  /** While a service is in view, this has only the count. */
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
  /** "stuck", "deadlock", the service's state, or "crashed", "was stuck" or "was deadlock". */
  kind: string;
  /** False for what is over. */
  is_current: boolean;
  headline: Wording;
  lines: Wording[];
}

/** The state of a service or process, and the figures of its main row: the one with most time. */
interface Figures {
  state: string;
  /** Since when it has not been live. */
  since: Wording;
  row: Wording;
  /** These three are written as top writes them, with "-" for no data. */
  rate: string;
  p99: string;
  error_ratio: string;
  has_failed: boolean;
  window: Wording;
  stuck: Wording;
}

interface Service extends Figures {
  service: string;
  /** The worst of its recent past, such as "crashed 3.00 min ago". It may be empty. */
  lately: Wording;
  processes: number;
}

interface Process extends Figures {
  pid: number;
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
  /** A whole page has every row, depth first. */
  rows?: Row[];
  /**
   * The timed rows with most time come first. A served page has only one: the selected row, or else
   * the first that passes the filter.
   */
  details: Detail[];
  /** In the order of time. */
  intervals: [begin_ms: number, end_ms: number][];
  /** Self time in each interval, for the rows with the most of it and then for all the rest. */
  self_times: { name: Wording; ns: number[] }[];
  /** In the order of time. */
  marks: Mark[];
  processes: Listed<Process>;
  open_calls: Listed<OpenCall>;
  slow_calls: Listed<SlowCall>;
  counters: Listed<{ path: string; value: string }>;
}

/** Something that happened to the service, for its plots. An instant ends when it begins. */
interface Mark {
  kind: "stuck" | "deadlock" | "crashed" | "started";
  begin_ms: number;
  end_ms: number;
  text: Wording;
}

interface OpenCall {
  key: string;
  path: string;
  text: Wording;
  age: number;
  stuck: boolean;
  /** Empty for no trace ID. */
  trace: Wording;
  /** The same for all calls with the same stack; empty for no stack. */
  stack: Wording;
}

interface Box {
  name: string;
  /** 0 for the root, which is no row. */
  level: number;
  total: number;
  self: number;
  /** The sum of its children's weights. A box's weight is the greater of this and its total. */
  inner: number;
  /** How many of its children have any weight. */
  children: number;
}

interface RowFigures {
  path: string;
  /** Its percentiles may be more than 1% out. */
  is_rough: boolean;
  /** One for each of the view's columns. */
  cells: (number | null)[];
}

interface WrittenRow extends RowFigures {
  /** The cells as report writes them. */
  texts: string[];
}

interface Row extends WrittenRow {
  depth: number;
  is_timed: boolean;
  stuck: boolean;
}

interface Line extends WrittenRow {
  /** The path, without that of the line that it is under. */
  label: string;
  indent: number;
  /** How many lines are under it, folded or not. */
  below: number;
  folded: boolean;
  /** A call is stuck in this row, or in one that is folded away under it. */
  stuck: boolean;
}

interface Listing extends Listed<Line> {
  from: number;
}

interface Detail extends RowFigures {
  /** False for a group, which only has rows below it. */
  is_timed: boolean;
  histogram: [lowest_ns: number, count: number][];
  slowest: Listed<[label: string, ns: number]>;
  /** For the intervals in which a call ended. */
  samples: [interval: number, count: number, p50: number, p90: number, p99: number][];
}

interface SlowCall {
  key: string;
  text: Wording;
  ns: number;
  began: Wording;
  /** Its own path, and those of the slow calls inside it. */
  paths: string[];
  /** The call's breakdown into cause, wait and steps. */
  story: { indent: number; figure: string; text: Wording; share: number | null }[];
}
