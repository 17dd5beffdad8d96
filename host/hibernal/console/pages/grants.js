// What a workflow's runs may reach.

import { address, send } from "../api.js";
import { h } from "../dom.js";
import { button, dialog, field, input, submitter } from "../forms.js";

/** @import { Grants, Workflow } from "../types.js" */

/** Each kind that is a list: its name in the API, its title, and an example. */
const LISTS = [
  ["http", "HTTP hosts", "api.example.com, *.example.org"],
  ["private", "Private addresses", "10.1.0.0/16"],
  ["secrets", "Secrets", "stripe-*"],
  ["secret_headers", "Secrets in headers", "stripe-key=api.stripe.com"],
  ["variables", "Variables", "rate-*"],
  ["start", "Workflows to start", "invoice"],
];

/** @type {(grants: Grants, kind: string) => string} */
const listed = (grants, kind) => [grants[kind]].flat().join(", ");

/**
 * @param {Grants} grants
 * @returns {[string, string][]}
 */
export function grantList(grants) {
  const lists = LISTS.map(
    ([kind, title]) => /** @type {[string, string]} */ ([title, listed(grants, kind)]),
  );
  return [...lists, /** @type {[string, string]} */ (["Mail", grants.mail ? "yes" : ""])].filter(
    ([, text]) => text,
  );
}

/** @param {Workflow} workflow */
export function grantsButton({ name, grants }) {
  const edit = () => {
    const fields = [
      h("p", "soft", "Put commas between. A change reaches parked runs too."),
      ...LISTS.map(([kind, title, example]) =>
        field(
          title,
          input(kind, { value: listed(grants, kind), placeholder: `such as ${example}` }),
        ),
      ),
      h(
        "label",
        "tick",
        input("mail", { type: "checkbox", checked: Boolean(grants.mail) }),
        "Send mail",
      ),
    ];
    return dialog(`Grants of ${name}`, fields, submitter("Save"), async (values) => {
      const changed = LISTS.filter(([kind]) => values[kind] !== listed(grants, kind));
      const lists = changed.map(([kind]) => [
        kind,
        values[kind]
          .split(",")
          .map((it) => it.trim())
          .filter(Boolean),
      ]);
      await send("PUT", address(["workflows", name, "grants"]), {
        ...Object.fromEntries(lists),
        mail: "mail" in values,
      });
      return "Saved";
    });
  };
  return button("Edit", "admin", edit, { "aria-label": `Edit the grants of ${name}` });
}
