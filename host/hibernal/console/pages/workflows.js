import { address, get, list, send } from "../api.js";
import { h, redraw } from "../dom.js";
import { count } from "../format.js";
import { button, dialog, field, input, submitter } from "../forms.js";
import { flowChart, newView } from "../graph.js";
import { region } from "../live.js";
import {
  badge,
  card,
  code,
  empty,
  failure,
  heading,
  pager,
  soft,
  table,
  to,
  workflowLink,
} from "../parts.js";
import { LIVE, startDialog, total } from "../runs.js";

/** @import { Count, Page, Workflow } from "../types.js" */

/** @param {Record<string, string>} query */
export async function workflowsPage(query) {
  const load = () => Promise.all([list(["workflows"], query, 100), get(["counts"])]);
  return [
    heading(
      "Workflows",
      null,
      button("Upload", "deploy", () => uploadDialog(), { class: "main" }),
    ),
    await region(load, ([page, counts]) => deployed(query, page, counts)),
  ];
}

/**
 * @param {Record<string, string>} query
 * @param {Page<Workflow>} page
 * @param {Count[]} counts
 */
function deployed(query, { items, next }, counts) {
  const row = (/** @type {Workflow} */ { name, state, version }) => {
    const runs = (/** @type {string[]} */ statuses) =>
      total(counts, (it) => it.workflow === name && statuses.includes(it.status));
    const link = (/** @type {number} */ number, status = "") =>
      number
        ? h("a", { href: to(["runs"], { workflow: name, status }) }, count(number))
        : soft("0");
    return [
      [h("strong", "", workflowLink(name)), h("small", "soft mono", version.slice(0, 12))],
      badge(state),
      link(runs(LIVE)),
      link(runs(["failed"]), "failed"),
      state === "active" &&
        button("Start", "operate", () => startDialog(name), { "aria-label": `Start ${name}` }),
    ];
  };
  const none = empty("No workflows yet", [
    "Upload one, or run ",
    code("hibernal deploy PATH"),
    ".",
  ]);
  const rows = table(["Workflow", "State", "Live runs", "Failed", ""], items.map(row));
  return card("Deployed", null, items.length ? rows : none, pager(["workflows"], query, next));
}

/**
 * A workflow file is checked and drawn as soon as it is chosen, before anything is deployed.
 * @param {string} [known] The workflow that it is a new version of.
 */
export function uploadDialog(known) {
  const name = input("name", { required: true, value: known, readonly: Boolean(known) });
  const preview = h("div", "region");
  let suggested = "";
  const change = async () => {
    const file = picker.files?.[0];
    redraw(preview, null);
    if (!file) return;
    if (name.value === suggested) name.value = suggested = file.name.replace(/\.\w+$/, "");
    if (!/\.ya?ml$/i.test(file.name)) return;
    const drawn = await send("POST", "previews", file).then(
      (graph) => flowChart(graph, newView()),
      failure,
    );
    if (file === picker.files?.[0]) redraw(preview, drawn);
  };
  const picker = input("file", {
    type: "file",
    required: true,
    accept: ".yaml,.yml,.wasm",
    change,
  });
  const fields = [
    field("File", picker, "A workflow file (.yaml) or a component (.wasm)."),
    field("Name", name, "Runs in progress stay on their version."),
    preview,
  ];
  return dialog(
    known ? `Upload a version of ${known}` : "Upload a workflow",
    fields,
    submitter("Deploy"),
    async (values) => {
      const { workflow } = await send(
        "PUT",
        address(["workflows", values.name.trim()]),
        picker.files?.[0],
      );
      location.hash = to(["workflows", workflow.name]);
      return `Deployed version ${workflow.version.slice(0, 12)}`;
    },
  );
}
