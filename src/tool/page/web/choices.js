// What the reader has chosen. The choices are kept in the URL's fragment, so that they outlast a
// reload and can be shared. A served page sends the same parameters to the server.

const usualChoices = {
  /** Empty for the list of all services. */
  service: "",
  window: "1m",
  row: "",
  zoom: "",
  /** The key of the slow call that is open. */
  call: "",
  sort: "total",
  reversed: false,
  filter: "",
  flat: false,
  /** The first line of the table to show. */
  from: 0,
  /** @type {string[]} */
  unfold: [],
  /** @type {string[]} */
  fold: [],
  /**
   * The names of the lists that are shown whole. For printing, "all" stands for every list.
   * @type {string[]}
   */
  expand: [],
};

// The server limits the length of a URL. Past this, the oldest folds are forgotten.
const longestQuery = 6000;

export const choices = { ...usualChoices };

// The choices that the reader has asked for. `choices` differs from them while a server fails to
// supply their figures.
let wantedQuery = "";

function choicesAsQuery() {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(choices)) {
    if (Array.isArray(value)) for (const path of value) query.append(name, path);
    else if (value !== Reflect.get(usualChoices, name)) query.set(name, String(value));
  }
  return query.toString();
}

/** @param {string} queryText */
function readChoices(queryText) {
  const query = new URLSearchParams(queryText);
  for (const [name, usual] of Object.entries(usualChoices)) {
    const text = query.get(name);
    /** @type {unknown} */
    let value = text ?? usual;
    if (Array.isArray(usual)) value = query.getAll(name);
    else if (typeof usual === "boolean") value = text === "true";
    else if (typeof usual === "number") value = /^\d{1,9}$/.test(text ?? "") ? Number(text) : 0;
    Reflect.set(choices, name, value);
  }
}

export function readAddress() {
  wantedQuery = location.hash.slice(1);
  readChoices(wantedQuery);
}

/** The wanted choices that a server needs. The page opens a slow call by itself. */
export function queryForServer() {
  const query = new URLSearchParams(wantedQuery);
  query.delete("call");
  return query.toString();
}

/**
 * Makes the controls agree with the figures on the page.
 * @param {string} query the result of queryForServer() that those figures answer
 */
export function showChoicesOf(query) {
  const { call } = choices;
  readChoices(query);
  choices.call = call;
}

/**
 * The service and the window that a query asks for, as one text.
 * @param {string} queryText
 */
export function subjectOf(queryText) {
  const query = new URLSearchParams(queryText);
  return `${query.get("window") ?? usualChoices.window} ${query.get("service") ?? ""}`;
}

/** @param {string} list */
export function isExpanded(list) {
  return choices.expand.includes(list) || choices.expand.includes("all");
}

/** @param {Partial<typeof choices>} changes */
export function choose(changes) {
  Object.assign(choices, changes);
  while (choicesAsQuery().length > longestQuery && choices.fold.length + choices.unfold.length) {
    const longer = choices.fold.length > choices.unfold.length ? "fold" : "unfold";
    choices[longer] = choices[longer].slice(1);
  }
  wantedQuery = choicesAsQuery();
  history.replaceState(null, "", `#${wantedQuery}`);
  document.dispatchEvent(new Event("choice"));
}

/**
 * The URL of a service's view. It is used as a link, so that the browser's Back button works.
 * @param {string} service empty for all of them
 */
export function addressOf(service) {
  return `#${new URLSearchParams({ ...(service && { service }), window: choices.window })}`;
}
