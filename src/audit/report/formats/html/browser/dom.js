/// <reference lib="dom" />

/**
 * The first match, which the page is known to have.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`The page has no ${selector}.`);
}

/**
 * Strings among the children become text, never markup.
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/**
 * What a search box asks for: every one of these words, in any letter case.
 * @param {HTMLInputElement} input
 * @returns {string[]}
 */
export function wordsOf(input) {
  return input.value.toLowerCase().split(/\s+/).filter(Boolean);
}
