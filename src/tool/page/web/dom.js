// Builds elements. Every string goes in as text, never as markup.

/** @typedef {Record<string, string | number | boolean>} Attributes */
/** @typedef {Element | string} Child */

// What could hide in a name, or turn the text around it backwards.
const controlCharacters = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export function printable(text) {
  return text.replace(controlCharacters, (character) => {
    const escaped = JSON.stringify(character).slice(1, -1);
    const code = character.charCodeAt(0).toString(16).padStart(4, "0");
    return escaped === character ? `\\u${code}` : escaped;
  });
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) {
    parent.append(typeof child === "string" ? printable(child) : child);
  }
}

/**
 * @param {Element} element
 * @param {Attributes} attributes one that is false is left out
 * @param {Child[]} children
 */
function complete(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, children = []) {
  return complete(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, children = []) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return complete(element, attributes, children);
}

/**
 * @param {string} key finds the button again after a redraw, to give it back the focus
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @param {() => void} action
 */
export function button(key, attributes, children, action) {
  const element = html("button", { type: "button", "data-key": key, ...attributes }, children);
  element.addEventListener("click", (event) => {
    event.stopPropagation();
    action();
  });
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (element === null) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} text */
export function emptyNote(text) {
  return html("p", { class: "empty" }, [text]);
}

/**
 * Replaces a section's content, and keeps its list scrolled where it was.
 * @param {HTMLElement} section
 * @param {string} title
 * @param {string} subject
 * @param {Child[]} content
 */
export function fillSection(section, title, subject, content) {
  const scrolled = section.querySelector(".scroll")?.scrollTop ?? 0;
  const heading = html("h2", {}, [`${title} `, html("span", { class: "subject" }, [subject])]);
  fill(section, [html("div", { class: "heading" }, [heading]), ...content]);
  section.querySelector(".scroll")?.scrollTo(0, scrolled);
}
