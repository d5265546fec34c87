// The icicle chart: a box is as wide as its row's total time, and its darker end is the self time.

import { choices, choose } from "./choices.js";
import { button, byId, emptyNote, fill, html, isolated, pathText, printable } from "./dom.js";
import { duration, whole } from "./units.js";

const levelHeightPx = 28;
// Rows that would be narrower than this are drawn together, as one box.
const narrowestBoxPx = 8;
// When a name's middle is cut out, this many characters of its end are kept.
const keptCharacters = 5;

/** @typedef {Box & {path: string, weight: number, below: Tile[]}} Tile */

/**
 * Builds the tree of tiles from the list of boxes, and returns its root.
 * @param {Box[]} boxes
 */
function tilesOf(boxes) {
  /** @type {Tile[]} */
  const ancestors = [];
  for (const box of boxes) {
    const parent = ancestors[box.level - 1];
    const path = box.level > 1 ? `${parent?.path}/${box.name}` : box.name;
    // Children can outweigh their parent, since spans overlap and an open scope has no total yet.
    const tile = { ...box, path, weight: Math.max(box.total, box.inner), below: [] };
    parent?.below.push(tile);
    ancestors[box.level] = tile;
  }
  return ancestors[0];
}

/**
 * The tiles from the top level down to the one that is zoomed into; none if it is not there.
 * @param {Tile} tile
 * @returns {Tile[]}
 */
function trailBelow(tile) {
  const next = tile.below.find(({ path }) => `${choices.zoom}/`.startsWith(`${path}/`));
  return next ? [next, ...trailBelow(next)] : [];
}

/**
 * Splits a name in two, so that CSS shortens its middle. Names often differ only at the end.
 * @param {string} name
 */
function cutInTheMiddle(name) {
  const characters = name.match(/\P{M}\p{M}*|\p{M}+/gsu) ?? [];
  const cut = characters.length > 2 * keptCharacters ? -keptCharacters : characters.length;
  const parts = [characters.slice(0, cut), characters.slice(cut)];
  const spans = parts.map((part) => html("span", {}, [part.join("")]));
  return html("b", { dir: "auto" }, spans);
}

/**
 * @param {Tile} root
 * @param {string | undefined} selected
 */
function icicleOf(root, selected) {
  const trail = trailBelow(root);
  const outermost = trail.at(-1) ?? root;
  const narrowest = (outermost.weight * narrowestBoxPx) / byId("icicle").clientWidth;
  /** @type {Element[]} */
  const elements = [];
  let levels = 0;

  /** @type {(level: number, left: number, weight: number) => string} */
  const placed = (level, left, weight) => {
    levels = Math.max(levels, level + 1);
    const [start, width] = [left, weight].map((ns) => (100 * ns) / outermost.weight);
    return `top: ${level * levelHeightPx}px; left: ${start}%; width: ${width}%;`;
  };
  /** @type {(tile: Tile, level: number, left: number) => void} */
  const addTile = (tile, level, left) => {
    const attributes = {
      title: printable(tile.path),
      "aria-current": tile.path === selected,
      style: `${placed(level, left, tile.weight)} --self-share: ${(100 * tile.self) / tile.weight}%`,
    };
    const zoom = tile === outermost ? (trail.at(-2)?.path ?? "") : tile.path;
    const content = [cutInTheMiddle(tile.name), html("span", {}, [duration(tile.total)])];
    const action = () => choose({ zoom, row: tile.path });
    elements.push(button(`box ${tile.path}`, attributes, content, action));
    addChildren(tile, level + 1, left);
  };
  /** @type {(parent: Tile, level: number, start: number) => void} */
  const addChildren = (parent, level, start) => {
    const wide = parent.below.filter(({ weight }) => weight >= narrowest);
    let left = start;
    for (const tile of wide.sort((a, b) => b.weight - a.weight)) {
      addTile(tile, level, left);
      left += tile.weight;
    }
    const [count, rest] = [parent.children - wide.length, start + parent.inner - left];
    if (count === 0 || rest < narrowest) return;
    const attributes = { "data-key": `rest ${parent.path}`, style: placed(level, left, rest) };
    const text = `${whole(count)} small rows, ${duration(rest)}`;
    elements.push(html("p", { class: "rest", ...attributes }, [text]));
  };

  if (outermost.weight === 0) elements.push(emptyNote("No call finished in this time."));
  else if (outermost === root) addChildren(root, 0, 0);
  else addTile(outermost, 0, 0);
  return { trail, elements, levels };
}

/**
 * @param {View} view
 * @param {Detail | undefined} detail
 */
export function drawIcicle(view, detail) {
  const root = tilesOf(view.boxes);
  if (!root) return;
  const { trail, elements, levels } = icicleOf(root, detail?.path);
  const steps = [{ name: "all", path: "" }, ...trail].map(({ name, path }) =>
    button(`trail ${path}`, {}, [isolated(name)], () => choose({ zoom: path })),
  );
  fill("trail", trail.length > 0 ? steps : []);
  byId("icicle").style.height = `${Math.max(levels, 1) * levelHeightPx}px`;
  fill("icicle", elements);

  const figures = ["total", "self"].map((column) => {
    const ns = detail?.cells[view.columns.indexOf(column)] ?? null;
    const figure = html("b", {}, [ns === null ? "-" : duration(ns)]);
    return html("span", {}, [html("i", { class: `${column}-key` }), `${column} `, figure]);
  });
  const title = html("span", { class: "readout" }, pathText(detail?.path ?? ""));
  fill("icicle-readout", detail ? [title, ...figures] : []);
}
