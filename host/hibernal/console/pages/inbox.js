import { address, list, send } from "../api.js";
import { h } from "../dom.js";
import { relative } from "../format.js";
import { button, dialog, field, input, select, submitter } from "../forms.js";
import { region } from "../live.js";
import { card, empty, heading, pager, runLink, soft, table } from "../parts.js";

/** @import { Field, Page, Pending } from "../types.js" */

/** @param {Record<string, string>} query */
export async function inboxPage(query) {
  return [
    heading("Inbox", "Approvals and forms that runs are waiting for."),
    await region(
      () => list(["inbox"], query, 50),
      (page) => pending(query, page),
    ),
  ];
}

/**
 * @param {Record<string, string>} query
 * @param {Page<Pending>} page
 */
function pending(query, { items, next }) {
  // Several approvers each have a link, and the first answer settles it.
  const questions = Map.groupBy(items, (it) =>
    JSON.stringify([it.run, it.name, it.kind, it.title]),
  );
  const row = (/** @type {Pending[]} */ links) => {
    const [it] = links;
    const approvers = links.flatMap((link) => link.approver ?? []).sort();
    const [title, verb] = [it.title || it.name, it.kind === "form" ? "Fill in" : "Decide"];
    return [
      [
        h("strong", "clipped", title),
        h("small", "soft", it.kind, approvers.length > 0 && `, asked of ${approvers.join(", ")}`),
      ],
      [runLink(it.run), h("small", "soft clipped", it.workflow, it.key && ` · ${it.key}`)],
      soft(relative(it.asked_at)),
      soft(it.until ? relative(it.until, 2) : "never"),
      button(verb, "operate", () => answer(it, title), { "aria-label": `${verb}: ${title}` }),
    ];
  };
  const rows = table(
    ["Question", "Run", "Asked", "Times out", ""],
    [...questions.values()].map(row),
  );
  return card(
    "Pending",
    null,
    items.length ? rows : empty("Nothing is waiting for an answer"),
    pager(["inbox"], query, next),
  );
}

/**
 * @param {Pending} it
 * @param {string} title
 */
function answer(it, title) {
  const isForm = it.kind === "form";
  const fields = isForm
    ? it.fields.map(control)
    : [
        field(
          "Comment",
          h("textarea", { name: "comment", rows: 3 }),
          "The run is told which token decided.",
        ),
      ];
  const buttons = isForm
    ? submitter("Send")
    : [
        h("button", { name: "approved", value: "false" }, "Deny"),
        h("button", { name: "approved", value: "true", class: "main" }, "Approve"),
      ];
  return dialog(
    title,
    [it.description && h("p", "soft prose", it.description), ...fields],
    buttons,
    async (values) => {
      // A field's name could hide a member of the form element, so the controls go by number.
      const named = Object.fromEntries(it.fields.map(({ name }, index) => [name, values[index]]));
      await send("POST", address(["inbox", it.id]), isForm ? named : values);
      if (isForm) return "Sent";
      return values.approved === "true" ? "Approved" : "Denied";
    },
  );
}

/**
 * @param {Field} field
 * @param {number} index
 */
function control({ label, kind, choices, required }, index) {
  const name = String(index);
  if (kind === "boolean")
    return h("label", "tick", input(name, { type: "checkbox", required }), label);
  const text = [label, !required && soft(" (optional)")];
  if (kind === "choice") return field(text, select(name, choices, { none: "Choose…", required }));
  if (kind === "long-text") return field(text, h("textarea", { name, required, rows: 4 }));
  const step = { number: "any", integer: "1" }[kind];
  return field(text, input(name, { type: step ? "number" : kind, step, required }));
}
