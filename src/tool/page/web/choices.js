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
};

// The server limits the length of a URL. Past this, the oldest folds are forgotten.
const longestQuery = 6000;

export const choices = { ...usualChoices };

export function choicesAsQuery() {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(choices)) {
    if (Array.isArray(value)) for (const path of value) query.append(name, path);
    else if (value !== Reflect.get(usualChoices, name)) query.set(name, String(value));
  }
  return query.toString();
}

export function readAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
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

/** @param {Partial<typeof choices>} changes */
export function choose(changes) {
  Object.assign(choices, changes);
  while (choicesAsQuery().length > longestQuery && choices.fold.length + choices.unfold.length) {
    const longer = choices.fold.length > choices.unfold.length ? "fold" : "unfold";
    choices[longer] = choices[longer].slice(1);
  }
  history.replaceState(null, "", `#${choicesAsQuery()}`);
  document.dispatchEvent(new Event("choice"));
}

/**
 * The URL of a service's view. It is used as a link, so that the browser's Back button works.
 * @param {string} service empty for all of them
 */
export function addressOf(service) {
  return `#${new URLSearchParams({ ...(service && { service }), window: choices.window })}`;
}
