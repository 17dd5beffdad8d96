import { address, get, send } from "../api.js";
import { h } from "../dom.js";
import { count, relative } from "../format.js";
import { button, confirm } from "../forms.js";
import { flowChart, newView } from "../graph.js";
import { region } from "../live.js";
import { badge, block, card, code, empty, facts, heading, soft, table, to } from "../parts.js";
import { LIVE, startDialog, total } from "../runs.js";
import { grantList, grantsButton } from "./grants.js";
import { uploadDialog } from "./workflows.js";

/** @import { Count, Graph, WorkflowDetail } from "../types.js" */

/**
 * @param {Record<string, string>} _query
 * @param {string} name
 */
export async function workflowPage(_query, name) {
  const load = () => get(["workflows", name]);
  await load();
  const view = newView();
  const drawSteps = (/** @type {Graph} */ graph) =>
    card(
      "Steps",
      graph.steps.length > 0 && "with the present version's live runs",
      graph.steps.length
        ? flowChart(graph, view)
        : empty("This is a component", "Its steps are code. A parked run shows its call stack."),
    );
  const [head, steps, history, rest] = await Promise.all([
    region(load, top),
    region(() => get(["workflows", name, "graph"]), drawSteps),
    region(
      () => Promise.all([load(), get(["counts"], { workflow: name })]),
      (both) => versions(...both),
    ),
    region(load, (detail) => [triggers(detail), grants(detail)]),
  ]);
  return [head, h("div", "columns", h("div", "stack", steps, history), h("div", "stack", rest))];
}

/** @param {WorkflowDetail} detail */
function top({ workflow: { name, state } }) {
  const set = async (/** @type {string} */ next) => {
    await send("PUT", address(["workflows", name, "state"]), { state: next });
    return `${name} is ${next}`;
  };
  const effect =
    "Nothing starts or resumes until it is enabled. Parked runs are kept, but those that await a retry fail.";
  return heading(
    [name, badge(state)],
    h("a", { href: to(["runs"], { workflow: name }) }, "Show its runs"),
    state !== "active" && button("Enable", "deploy", () => set("active")),
    state === "active" &&
      button("Pause", "deploy", () => set("paused"), {
        title: "No new runs start. Live ones go on.",
      }),
    state !== "disabled" &&
      button("Disable", "deploy", () =>
        confirm(`Disable ${name}?`, effect, "Disable it", () => set("disabled")),
      ),
    button("Upload", "deploy", () => uploadDialog(name)),
    state === "active" && button("Start", "operate", () => startDialog(name), { class: "main" }),
  );
}

/**
 * @param {WorkflowDetail} detail
 * @param {Count[]} counts
 */
function versions({ workflow, versions }, counts) {
  const rows = versions.map(({ version, deployed_at }) => {
    const short = version.slice(0, 12);
    const use = () =>
      confirm(
        `Start new runs on ${short}?`,
        "Runs in progress stay on their version.",
        "Use this version",
        async () => {
          await send("POST", address(["workflows", workflow.name, "rollback"]), { version });
          return `New runs start on ${short}`;
        },
      );
    return [
      code(short),
      soft(relative(deployed_at)),
      count(total(counts, (it) => it.version === version && LIVE.includes(it.status))),
      version === workflow.version
        ? h("span", "badge active", "present")
        : button("Use", "deploy", use, { "aria-label": `Use ${short}` }),
    ];
  });
  return card("Versions", null, table(["Version", "Deployed", "Live runs", ""], rows));
}

/** @param {WorkflowDetail} detail */
function triggers({ webhook_url, schedules, events }) {
  const reveal = (/** @type {string} */ title, /** @type {string} */ text) =>
    h("details", "", h("summary", "soft", title), block(text));
  const entries = [
    webhook_url &&
      h("div", "", h("strong", "", "Webhook"), reveal("Its URL, which is a secret", webhook_url)),
    schedules.map((it) =>
      h(
        "div",
        "",
        code(it.trigger),
        h("small", "soft", "next ", relative(it.next_at, 2)),
        it.last_error && h("p", "failure", it.last_error),
      ),
    ),
    events.map((it) =>
      h(
        "div",
        "",
        h("strong", "", it.name),
        soft(` ${it.effects.join(" and ")} runs`),
        reveal("A sample request", it.sample),
      ),
    ),
  ]
    .flat()
    .filter(Boolean);
  return card(
    "Triggers and events",
    null,
    entries.length ? h("div", "stack", entries) : soft("It starts by request alone."),
  );
}

/** @param {WorkflowDetail} detail */
function grants({ workflow, denied }) {
  const [held, lacking] = [grantList(workflow.grants), grantList(denied)];
  return card(
    "Grants",
    grantsButton(workflow),
    h(
      "div",
      "stack",
      held.length ? facts(held) : soft("Nothing is granted."),
      lacking.length > 0 &&
        h("div", "failure", h("strong", "", "Asked for, and not granted"), facts(lacking)),
    ),
  );
}
