// The tenant, and who and what may reach it.

import { actFor, address, get, list, send } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, relative, when } from "../format.js";
import { button, confirm, dialog, field, input, select, submitter } from "../forms.js";
import { region } from "../live.js";
import {
  block,
  card,
  code,
  empty,
  facts,
  heading,
  pager,
  soft,
  table,
  tabs,
  to,
  workflowLink,
} from "../parts.js";
import { may, me } from "../session.js";
import { grantList, grantsButton } from "./grants.js";

/** @import { Child } from "../dom.js" */
/** @import { Right } from "../session.js" */
/** @import { Account, AuditEntry, Token, Workflow } from "../types.js" */
/** @typedef {{title: string, right: Right, route: string, columns: string[], row: (item: any) => Child[], add?: () => Child}} Listing */

const ROLES = {
  read: "look at everything",
  publish: "send events and receipts",
  operate: "read, publish, and start and steer runs",
  deploy: "read, and change workflows",
  admin: "everything in this tenant",
};

/** @type {Record<string, Listing>} */
const LISTINGS = {
  tokens: {
    title: "Tokens",
    right: "admin",
    route: "tokens",
    columns: ["Name", "Roles", "Made", "Expires", ""],
    add: () => button("New token", "admin", newToken),
    row: (/** @type {Token} */ it) => [
      [h("strong", "", it.name), h("small", "soft mono", it.id)],
      it.roles.join(", "),
      soft(relative(it.created_at)),
      soft(it.expires_at ? relative(it.expires_at) : "never"),
      it.id === me.token.id
        ? soft("in use here")
        : remover("Revoke", it.name, "Whatever uses it is refused from now on.", ["tokens", it.id]),
    ],
  },
  grants: {
    title: "Grants",
    right: "read",
    route: "workflows",
    columns: ["Workflow", "May reach", ""],
    row: (/** @type {Workflow} */ it) => [
      workflowLink(it.name),
      grantList(it.grants).length ? facts(grantList(it.grants)) : soft("nothing"),
      grantsButton(it),
    ],
  },
  secrets: {
    title: "Secrets",
    right: "read",
    route: "secrets",
    columns: ["Name", ""],
    add: () => button("Set a secret", "admin", setSecret),
    row: (/** @type {string} */ name) => [
      code(name),
      remover("Delete", name, "Runs that need it fail until it is set again.", ["secrets", name]),
    ],
  },
  audit: {
    title: "Audit",
    right: "admin",
    route: "audit",
    columns: ["Action", "By", "At"],
    row: (/** @type {AuditEntry} */ it) => [
      [h("strong", "", it.action), ` ${it.subject}`, h("small", "soft clipped", it.detail)],
      it.actor,
      soft(when(it.at, "short")),
    ],
  },
  tenants: {
    title: "Tenants",
    right: "operator",
    route: "tenants",
    columns: ["Name", "Live runs", "Stored", ""],
    add: () => button("New tenant", "operator", newTenant),
    row: (/** @type {Account} */ it) => [
      [h("strong", "", it.name), h("small", "soft", it.zone)],
      count(it.usage.live_runs),
      bytes(it.usage.stored_bytes),
      it.name === me.tenant
        ? soft("shown now")
        : button("Switch to", "operator", () => actFor(it.name), {
            "aria-label": `Switch to ${it.name}`,
          }),
    ],
  },
};

/**
 * @param {Record<string, string>} query
 * @param {string} name
 */
export async function settingsPage(query, name) {
  const open = Object.entries(LISTINGS).filter(([, it]) => may(it.right));
  const chosen = open.find(([key]) => key === name)?.[1];
  /** @type {[string, string, boolean][]} */
  const choices = open.map(([key, it]) => [it.title, to(["settings", key]), it === chosen]);
  const content = chosen
    ? region(
        () => list([chosen.route], query, 100),
        ({ items, next }) =>
          card(
            chosen.title,
            chosen.add?.(),
            items.length ? table(chosen.columns, items.map(chosen.row)) : empty("None yet"),
            pager(["settings", name], query, next),
          ),
      )
    : region(() => get(["tenant"]), tenant);
  return [
    heading("Settings", null),
    tabs("Settings", [["Tenant", to(["settings"]), !chosen], ...choices]),
    await content,
  ];
}

/** @param {Account & {receipts_url: string | null}} account */
function tenant({ name, zone, quotas, usage, receipts_url }) {
  const setZone = () =>
    dialog("Set the zone", zoneField(zone), submitter("Save"), async (values) => {
      await send("PUT", "tenant", values);
      location.reload();
    });
  const setQuotas = () => {
    const titles = {
      live_runs: "Live runs",
      stored_mib: "Storage, in MiB",
      requests_per_second: "Requests a second",
      mails_per_hour: "Mails an hour",
    };
    const fields = Object.entries(titles).map(([key, title]) =>
      field(title, input(key, { type: "number", min: 0, required: true, value: quotas[key] })),
    );
    return dialog(`Quotas of ${name}`, fields, submitter("Save"), async (values) => {
      await send(
        "PUT",
        "tenant/quotas",
        Object.fromEntries(Object.entries(values).map(([key, text]) => [key, Number(text)])),
      );
      return "Saved";
    });
  };
  return card(
    name,
    [button("Set the zone", "admin", setZone), button("Set quotas", "operator", setQuotas)],
    facts([
      ["Zone", zone],
      ["Live runs", [count(usage.live_runs), soft(` of ${count(quotas.live_runs)}`)]],
      [
        "Storage",
        [
          bytes(usage.stored_bytes),
          soft(` of ${count(quotas.stored_mib)} MiB, when last measured`),
        ],
      ],
      ["Requests", `${count(quotas.requests_per_second)} a second`],
      ["Mail", `${count(quotas.mails_per_hour)} an hour`],
      [
        "Receipts",
        receipts_url &&
          h("details", "", h("summary", "soft", "Its URL, which is a secret"), block(receipts_url)),
      ],
    ]),
  );
}

/** @param {string} chosen */
function zoneField(chosen) {
  const zones = [...new Set(["UTC", chosen, ...Intl.supportedValuesOf("timeZone")])];
  return field("Zone", select("zone", zones, { chosen }), "Waits and schedules read times in it.");
}

/**
 * @param {string} verb
 * @param {string} name
 * @param {string} effect
 * @param {string[]} path
 */
function remover(verb, name, effect, path) {
  const ask = () =>
    confirm(`${verb} ${name}?`, effect, `${verb} it`, () =>
      send("DELETE", address(path)).then(() => `${verb}d`),
    );
  return button(verb, "admin", ask, { "aria-label": `${verb} ${name}` });
}

/** @param {Child | void} token Nothing, if the dialog that makes it was left. */
async function showOnce(token) {
  if (typeof token !== "string") return;
  await dialog(
    "Copy the token now",
    [h("p", "soft", "It is not stored, and cannot be shown again."), block(token)],
    null,
    async () => {},
  );
}

async function newToken() {
  const roles = Object.entries(ROLES).map(([role, about]) =>
    h(
      "label",
      "tick",
      input("roles", { type: "checkbox", value: role, checked: role === "read" }),
      h("span", "", role, soft(`: ${about}`)),
    ),
  );
  const fields = [
    field("What it is for", input("name", { required: true })),
    ...roles,
    field(
      "Expires in",
      input("expires_in", { placeholder: "such as 90d" }),
      "Left empty, it lasts until it is revoked.",
    ),
  ];
  const made = dialog("New token", fields, submitter("Make it"), async (values, form) => {
    const token = {
      name: values.name,
      roles: new FormData(form).getAll("roles"),
      expires_in: values.expires_in || null,
    };
    return (await send("POST", "tokens", token)).token;
  });
  await showOnce(await made);
}

async function newTenant() {
  const fields = [field("Name", input("name", { required: true })), zoneField("UTC")];
  await showOnce(
    await dialog(
      "New tenant",
      fields,
      submitter("Make it"),
      async (values) => (await send("POST", "tenants", values)).token,
    ),
  );
}

function setSecret() {
  const value = h("textarea", {
    name: "value",
    required: true,
    rows: 3,
    class: "mono",
    autocomplete: "off",
    spellcheck: "false",
  });
  const fields = [
    field("Name", input("name", { required: true })),
    field("Value", value, "It is stored encrypted, and never shown again."),
  ];
  return dialog("Set a secret", fields, submitter("Save"), async (values) => {
    await send("PUT", address(["secrets", values.name.trim()]), {
      value: values.value.replace(/\r?\n$/, ""),
    });
    return "Saved";
  });
}
