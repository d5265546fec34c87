// Builds elements, and updates the page to match them while changing as little as it can. Every
// string goes in as text, never as markup.

/** @typedef {Record<string, string | number | boolean | ((event: any) => void)>} Attributes */
/** @typedef {Element | string} Child */

// Characters that could hide in a name, or reverse the direction of the text around it.
const controlCharacters = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
const handlerNames = ["onclick", "onkeydown", "onpointerdown", "onpointermove"];

export const server = {
  /** The latest request failed, so the figures on the page may be out of date. */
  isFailing: false,
  /** No choice would help, so the controls that need the server are disabled. */
  isLost: false,
};

/** @param {string} text */
export function printable(text) {
  return text.replace(controlCharacters, (character) => {
    const escaped = JSON.stringify(character).slice(1, -1);
    const code = character.charCodeAt(0).toString(16).padStart(4, "0");
    return escaped === character ? `\\u${code}` : escaped;
  });
}

/**
 * @param {Element} element
 * @param {Attributes} attributes one that is false is left out
 * @param {Child[]} children
 */
function complete(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children)
    element.append(typeof child === "string" ? printable(child) : child);
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes "data-key" identifies the element from one redraw to the next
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
 * Wraps a user's text, so that its writing direction does not affect its neighbours.
 * @param {string} text
 */
export function isolated(text) {
  return html("bdi", {}, [text]);
}

/**
 * Isolates each level of a path, so that the levels run from left to right in any script.
 * @param {string} path
 */
export function pathText(path) {
  return path.split("/").flatMap((name, level) => [...(level ? ["/"] : []), isolated(name)]);
}

/** @param {Wording} text */
export function worded(text) {
  return text.split(/[\u2068\u2069]/).map((part, index) => (index % 2 ? isolated(part) : part));
}

/**
 * @param {string} key
 * @param {Attributes} attributes without "disabled", the button is disabled if the server is lost
 * @param {Child[]} children
 * @param {() => void} action
 */
export function button(key, attributes, children, action) {
  /** @param {Event} event */
  const onclick = (event) => {
    event.stopPropagation();
    action();
  };
  const usual = { type: "button", "data-key": key, disabled: server.isLost, onclick };
  return html("button", { ...usual, ...attributes }, children);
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
 * Only the part that differs is replaced, so that a selection in the rest stays where it is.
 * @param {Text} node
 * @param {string} text
 */
function updateText(node, text) {
  const old = node.data;
  if (old === text) return;
  const most = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === text[head]) head++;
  while (tail < most - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

/**
 * @param {Element} element
 * @param {Element} wanted
 */
function updateElement(element, wanted) {
  for (const name of element.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  for (const name of handlerNames) Reflect.set(element, name, Reflect.get(wanted, name));
  updateChildren(element, [...wanted.childNodes]);
}

/**
 * Makes the children match `wanted`. Existing nodes are reused, so that they keep their focus,
 * scroll position and selection.
 * @param {Element} parent
 * @param {ChildNode[]} wanted
 */
function updateChildren(parent, wanted) {
  /** @param {ChildNode} node */
  const kindOf = (node) =>
    `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    spare.get(kindOf(node))?.push(node) ?? spare.set(kindOf(node), [node]);
  }
  const children = wanted.map((node) => {
    const old = spare.get(kindOf(node))?.shift();
    if (old instanceof Text && node instanceof Text) updateText(old, node.data);
    if (old instanceof Element && node instanceof Element) updateElement(old, node);
    return old ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {string} id
 * @param {Child[]} children
 */
export function fill(id, children) {
  updateChildren(byId(id), [...html("div", {}, children).childNodes]);
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Child[]} subject
 * @param {Child[]} content
 */
export function fillSection(id, title, subject, content) {
  const heading = html("h2", {}, [`${title} `, html("span", { class: "subject" }, subject)]);
  fill(id, [html("div", { class: "heading" }, [heading]), ...content]);
}

/**
 * Redraws, and then restores the focus and the selection, which a node loses if it is moved.
 * @param {() => void} redraw
 */
export function keepingPlace(redraw) {
  const focused = document.activeElement;
  const selection = getSelection();
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0, isCollapsed } = selection ?? {};
  redraw();
  if (document.activeElement !== focused && focused instanceof HTMLElement) {
    focused.focus({ preventScroll: true });
  }
  if (!selection || isCollapsed || !anchorNode?.isConnected || !focusNode?.isConnected) return;
  const hasMoved = selection.anchorNode !== anchorNode || selection.focusNode !== focusNode;
  if (!hasMoved && !selection.isCollapsed) return;
  /** @type {(node: Node, offset: number) => [Node, number]} */
  const within = (node, offset) => [
    node,
    Math.min(offset, node instanceof Text ? node.length : node.childNodes.length),
  ];
  selection.setBaseAndExtent(
    ...within(anchorNode, anchorOffset),
    ...within(focusNode, focusOffset),
  );
}
