// What pages are made of.

import { address } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";

/** @import { Child } from "./dom.js" */

const MOST_JSON_CHARS = 50_000;

/** @type {(...parts: Parameters<typeof address>) => string} */
export const to = (path, query) => `#/${address(path, query)}`;

/** @param {string} id */
export const runLink = (id) => h("a", { href: to(["runs", id]), class: "mono" }, id);

/** @param {string} name */
export const workflowLink = (name) => h("a", { href: to(["workflows", name]) }, name);

/** @param {string} status A run's, or a workflow's. */
export const badge = (status) => h("span", `badge ${status}`, status);

/** @param {Child} text */
export const soft = (text) => h("span", "soft", text);

/** @param {Child} text */
export const code = (text) => h("code", "", text);

/**
 * @param {Child} title
 * @param {Child} about
 * @param {Child[]} actions
 */
export function heading(title, about, ...actions) {
  const text = h("div", "", h("h1", "", title), about && h("p", "soft", about));
  return h("header", "heading", text, h("div", "actions", ...actions));
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} content
 */
export function card(title, aside, ...content) {
  const head = h("header", "", h("h2", "", title), aside && h("div", "actions soft", aside));
  return h("section", { class: "card", "aria-label": title }, head, ...content);
}

/**
 * @param {string} title
 * @param {Child} [hint]
 */
export const empty = (title, hint) =>
  h("div", "empty", h("strong", "", title), hint && h("p", "", hint));

/** @param {unknown} error */
export function failure(error) {
  const text = error instanceof Error ? error.message : String(error);
  return h(
    "p",
    { class: "failure", role: "alert" },
    text.includes("\n") ? h("samp", "", text) : capital(text),
  );
}

/**
 * On a phone each row is a block, and its cells are labelled.
 * @param {string[]} columns An empty name is for a column of buttons.
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
  const head = columns.map((name) =>
    h("th", { scope: "col" }, name || h("span", "unseen", "Actions")),
  );
  const cell = (/** @type {Child} */ content, /** @type {number} */ index) =>
    h(
      "td",
      { "data-label": columns[index] },
      content && h("div", columns[index] ? "" : "actions", content),
    );
  const body = rows.map((row) => h("tr", "", row.map(cell)));
  return h("table", "", h("thead", "", h("tr", "", head)), h("tbody", "", body));
}

/** @param {[string, Child][]} pairs Those without a value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    "facts",
    given.map(([name, value]) => [h("dt", "", name), h("dd", "", value)]),
  );
}

/** @param {string} text */
export const block = (text) => h("pre", { tabindex: 0 }, text);

/** @param {unknown} value */
export function json(value) {
  const text = JSON.stringify(value, null, 2);
  const cut = "\n… cut here; `hibernal runs show --json` gives all of it";
  return block(text.length > MOST_JSON_CHARS ? text.slice(0, MOST_JSON_CHARS) + cut : text);
}

/**
 * Links of which one is the present choice.
 * @param {string} label
 * @param {[string, string, boolean][]} choices Text, address, and whether it is chosen.
 */
export function tabs(label, choices) {
  const links = choices.map(([text, href, chosen]) =>
    h("a", { href, "aria-current": chosen && "true" }, text),
  );
  return h("nav", { class: "tabs", "aria-label": label }, links);
}

/**
 * @param {string[]} path
 * @param {Record<string, string>} query
 * @param {string | null} next
 */
export function pager(path, query, next) {
  const link = (/** @type {string} */ text, /** @type {string | null} */ cursor) =>
    h("a", { class: "button", href: to(path, { ...query, cursor }) }, text);
  const links = [query.cursor ? link("Newest", null) : null, next ? link("Older", next) : null];
  return links.some(Boolean) && h("nav", { class: "actions pager", "aria-label": "Pages" }, links);
}
