// What the reader has chosen. It outlasts each refresh of the data.

export const choices = {
  /** @type {string | null} */
  daemon: null,
  /** @type {string | null} */
  selectedPath: null,
  /** @type {string | null} */
  zoomPath: null,
  /** @type {Column | "path"} */
  sortBy: "total",
  descending: true,
  filter: "",
  flat: false,
  paused: false,
};

/** @param {Partial<typeof choices>} changes */
export function choose(changes) {
  Object.assign(choices, changes);
  document.dispatchEvent(new Event("choice"));
}
