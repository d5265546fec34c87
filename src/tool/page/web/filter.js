// The filter that the reader types. It must pass the same paths as filters_for() in
// view/choices.cpp.

import { choices } from "./choices.js";

// One part of a glob: a star, a set in brackets, an escaped character, or any other character.
const globParts = /\*|\[([!^]?)((?:\\.|.)(?:\\.|[^\]\\])*)\]|\\.|./gsu;
const setParts = /(\\.|.)(?:-(\\.|.))?/gsu;

/**
 * Turns one part of a glob into a test of one character, or into null for a star.
 * @param {RegExpMatchArray} part
 * @returns {((character: string) => boolean) | null}
 */
function testOf([text, negation, set]) {
  /** @param {string} literal */
  const code = (literal) => [...literal].at(-1)?.codePointAt(0) ?? 0;
  if (text === "*") return null;
  if (set === undefined) return (character) => text === "?" || code(character) === code(text);
  const ranges = [...set.matchAll(setParts)];
  return (character) =>
    ranges.some(
      ([, low = "", high = low]) => code(low) <= code(character) && code(character) <= code(high),
    ) !== Boolean(negation);
}

/**
 * After a mismatch only the latest star is retried, so no pattern takes exponential time.
 * @param {ReturnType<typeof testOf>[]} tests
 * @param {string} text
 */
function globMatches(tests, text) {
  const characters = [...text];
  let [next, afterStar, retryAt] = [0, -1, 0];
  for (let at = 0; at < characters.length; ) {
    if (tests[next] === null) [next, afterStar, retryAt] = [next + 1, next + 1, at];
    else if (tests[next]?.(characters[at] ?? "")) [next, at] = [next + 1, at + 1];
    else if (afterStar < 0) return false;
    else [next, at] = [afterStar, ++retryAt];
  }
  return tests.slice(next).every((test) => test === null);
}

/**
 * Replaces each letter by the one that stands for all its cases. It works letter by letter, since
 * toLowerCase() would treat a Greek sigma differently at the end of the typed text.
 * @param {string} text
 */
function withoutCase(text) {
  /** @param {string} letter */
  const folded = (letter) => {
    const upper = letter.toUpperCase();
    return [...([...upper].length === 1 ? upper : letter).toLowerCase()][0] ?? letter;
  };
  return text.replace(/\P{ASCII}/gu, folded).toLowerCase();
}

export function typedText() {
  return choices.filter.replace(/^ +| +$/g, "");
}

/** @returns {(path: string) => boolean} */
export function typedFilter() {
  const typed = typedText();
  if (typed === "") return () => true;
  const folded = withoutCase(typed);
  // Text with none of a glob's special characters matches only a path that contains the text.
  const tests = /[*?[\\]/.test(typed) ? [...typed.matchAll(globParts)].map(testOf) : null;
  return (path) =>
    withoutCase(path).includes(folded) ||
    (tests !== null &&
      (globMatches(tests, path) || globMatches(tests, path.slice(path.lastIndexOf("/") + 1))));
}

/**
 * Says why the filter has left a list empty, in the words of worded_no_match().
 * @param {string} noun what the list holds, such as "timer"
 */
export function noMatchText(noun) {
  const typed = typedText();
  return /[*?[]/.test(typed)
    ? `No ${noun} matches "${typed}". A glob must match a whole path or its last name, in the same case.`
    : `No ${noun} has "${typed}" in its path.`;
}
