// Buttons that change something, the dialogs that ask first, and their fields.

import { parseExactly } from "./api.js";
import { h, redraw } from "./dom.js";
import { refresh } from "./live.js";
import { failure } from "./parts.js";
import { may } from "./session.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Right } from "./session.js" */

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {Child} content */
export function toast(content) {
  const note = h("div", "toast", content);
  toasts.replaceChildren(note);
  setTimeout(() => note.remove(), 6000);
}

/**
 * Left out unless the token has the right. What `act` gives is shown, and so is its failure.
 * @param {string} text
 * @param {Right} right
 * @param {() => Promise<Child | void> | void} act
 * @param {Attributes} attributes
 */
export function button(text, right, act, attributes = {}) {
  const click = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      const outcome = await act();
      if (outcome) toast(outcome);
    } catch (error) {
      toast(failure(error));
    }
    element.ariaBusy = null;
    await refresh();
  };
  const element = h("button", { type: "button", click, ...attributes }, text);
  return may(right) && element;
}

/** @typedef {(values: Record<string, string>, form: HTMLFormElement) => Promise<Child | void>} Submit */

/**
 * A form that stays as it was typed if sending it fails.
 * @param {Child} content
 * @param {Child} buttons
 * @param {(...given: Parameters<Submit>) => Promise<void>} send
 */
export function form(content, buttons, send) {
  const problem = h("div", "region");
  const submit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    const values = Object.fromEntries(new FormData(element, event.submitter));
    await send(/** @type {Record<string, string>} */ (values), element).catch((error) =>
      redraw(problem, failure(error)),
    );
    element.ariaBusy = null;
  };
  const element = h(
    "form",
    { class: "stack", submit },
    content,
    problem,
    h("div", "actions", buttons),
  );
  return element;
}

/**
 * Resolves once it is closed, with what `send` gave, if it was sent.
 * @param {string} title
 * @param {Child} content
 * @param {Child} buttons Beside the one that closes it.
 * @param {Submit} send
 * @returns {Promise<Child | void>}
 */
export function dialog(title, content, buttons, send) {
  return new Promise((resolve) => {
    /** @type {Child | void} */
    let outcome;
    const back = h(
      "button",
      { type: "button", click: () => element.close() },
      buttons ? "Back" : "Close",
    );
    const body = form(content, [back, ...[buttons].flat()], async (...given) => {
      outcome = await send(...given);
      element.close();
    });
    const close = () => {
      element.remove();
      resolve(outcome);
    };
    const element = h(
      "dialog",
      { "aria-labelledby": "question", close },
      h("h2", { id: "question" }, title),
      body,
    );
    document.body.append(element);
    element.showModal();
  });
}

/**
 * @param {string} text
 * @param {"main" | "danger"} kind
 */
export const submitter = (text, kind = "main") => h("button", kind, text);

/**
 * Asks before something that cannot be undone. The focus starts on the way back.
 * @param {string} question
 * @param {string} effect
 * @param {string} verb
 * @param {Submit} act
 */
export const confirm = (question, effect, verb, act) =>
  dialog(question, h("p", "soft", effect), submitter(verb, "danger"), act);

/**
 * @param {Child} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export const field = (label, control, hint) =>
  h("label", "field", h("span", "", label), control, hint && h("small", "soft", hint));

/**
 * @param {string} name
 * @param {Attributes} attributes
 */
export const input = (name, attributes = {}) =>
  h("input", {
    name,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    ...attributes,
  });

/**
 * @param {string} name
 * @param {string[]} values
 * @param {{none?: string, chosen?: string, required?: boolean}} options `none` is the text of the empty choice.
 */
export function select(name, values, { none, chosen, required } = {}) {
  const options = values.map((value) => h("option", { value, selected: value === chosen }, value));
  return h("select", { name, required }, none && h("option", { value: "" }, none), options);
}

/**
 * @param {string} label
 * @param {string} name
 */
export const jsonField = (label, name) =>
  field(
    label,
    h("textarea", { name, rows: 5, class: "mono", spellcheck: "false", placeholder: "{}" }),
    "JSON. It may be empty.",
  );

/** @param {string} text */
export function readJson(text) {
  try {
    return text.trim() ? parseExactly(text.trim()) : undefined;
  } catch (cause) {
    throw new Error(`that is not JSON: ${cause instanceof Error ? cause.message : cause}`);
  }
}
