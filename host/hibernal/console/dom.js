// Builds elements. Text only ever becomes text nodes, so nothing that a user wrote is read as markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

const UNSEEN = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/**
 * Spells out controls, and the marks that reorder text, as the command line does.
 * @param {string} text
 */
export function inert(text) {
  const spell = (/** @type {string} */ letter) => `\\u{${letter.charCodeAt(0).toString(16)}}`;
  return text.replaceAll("\r\n", "\n").replace(UNSEEN, spell);
}

/** @param {Child[]} children */
export function nodes(...children) {
  return children
    .flat(2)
    .filter((child) => child !== null && child !== undefined && child !== false)
    .map((child) => (child instanceof Node ? child : new Text(inert(String(child)))));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event of that name.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0 || value === "") element.setAttribute(name, String(value));
  }
  for (const node of nodes(...children)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes Or just its classes.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const given = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return fill(document.createElement(tag), given, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * The page's policy forbids `style` attributes, but not this.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {Record<string, string | number>} properties
 */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) {
    element.style.setProperty(name, String(value));
  }
  return element;
}

/**
 * Replaces what an element holds. The focus goes to the new likeness of whatever had it.
 * @param {HTMLElement} element
 * @param {Child} content
 */
export function redraw(element, content) {
  const focused = document.activeElement;
  const likeness = (/** @type {Element} */ it) =>
    `${it.tagName} ${it.getAttribute("href") ?? it.getAttribute("aria-label") ?? it.textContent}`;
  const wanted = focused && element.contains(focused) && likeness(focused);
  element.replaceChildren(...nodes(content));
  if (!wanted) return;
  const controls = [...element.querySelectorAll("a, button, summary, [tabindex]")];
  const next = controls.find((it) => likeness(it) === wanted) ?? element.closest("main");
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}
