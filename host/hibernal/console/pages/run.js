import { address, get, list, send } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, plural, relative, when } from "../format.js";
import { button, confirm, dialog, field, input, jsonField, readJson, submitter } from "../forms.js";
import { region } from "../live.js";
import {
  badge,
  block,
  card,
  code,
  facts,
  heading,
  json,
  runLink,
  soft,
  to,
  workflowLink,
} from "../parts.js";
import { act, isLive, isTimer, runActions, runTable, waitName } from "../runs.js";
import { journal, logs, timeline, unmatched } from "./timeline.js";

/** @import { Awaited, Page, Run, RunDetail, Stack } from "../types.js" */

const CHILDREN_SHOWN = 20;

/**
 * @param {Record<string, string>} _query
 * @param {string} id
 */
export async function runPage(_query, id) {
  /** @type {Promise<RunDetail> | null} */
  let loading = null;
  // The parts of the page ask at the same moment, and share one answer.
  const load = () => {
    loading ??= get(["runs", id]).finally(() => {
      loading = null;
    });
    return loading;
  };
  await load();
  const read = journal(id);
  const loadHistory = async () => {
    const run = await load();
    return {
      entries: await read(run),
      until: isLive(run) ? Date.now() : Date.parse(run.updated_at),
    };
  };
  const [head, waits, history, children, stack, about] = await Promise.all([
    region(load, top),
    region(load, (run) => [waiting(run), failed(run)]),
    region(loadHistory, (it) => [timeline(it), unmatched(it.entries), logs(it.entries)]),
    region(
      () => list(["runs"], { parent: id }, CHILDREN_SHOWN),
      (page) => childRuns(id, page),
    ),
    region(() => get(["runs", id, "stack"]), parkedIn),
    region(load, details),
  ]);
  return [
    head,
    h(
      "div",
      "columns",
      h("div", "stack", waits, history, children),
      h("div", "stack", stack, about),
    ),
  ];
}

/** @param {RunDetail} run */
function top(run) {
  const halt = () =>
    confirm(
      `Halt ${run.id}?`,
      "It stops at once and for good, with no chance to clean up. Children follow.",
      "Halt the run",
      () => act(run, "halt", "Halted"),
    );
  const awaited = (/** @type {string} */ kind) =>
    run.waiting_for.find((wait) => wait.kind === kind)?.name;
  return heading(
    [run.id, badge(run.status)],
    [workflowLink(run.workflow), run.note && ` · ${run.note}`],
    isLive(run) && button("Signal", "operate", () => signalDialog(run, awaited("signal"))),
    isLive(run) && button("Send an event", "operate", () => eventDialog(run, awaited("event"))),
    runActions(run),
    isLive(run) && button("Halt", "operate", halt),
  );
}

/** @param {RunDetail} run */
function waiting(run) {
  /** @type {(what: import("../dom.js").Child, verb: string, until?: string | null) => HTMLElement} */
  const line = (what, verb, until) =>
    h(
      "li",
      "",
      h(
        "div",
        "",
        h("div", "", what),
        h("small", "soft", until ? `${verb} ${when(until, "full")}` : "No timeout"),
      ),
      until && h("div", "countdown", relative(until, 4)),
    );
  const link = (/** @type {Awaited} */ wait) => {
    if (wait.kind === "child" && wait.name) return ["child ", runLink(wait.name)];
    return [
      ...waitName(wait),
      wait.kind === "link" && h("a", { href: to(["inbox"]), class: "aside" }, "Inbox"),
    ];
  };
  const lines = [
    ...run.waiting_for.map((wait) =>
      line(link(wait), isTimer(wait) ? "Until" : "Times out", wait.until),
    ),
    run.deadline && line("The run's deadline", "Fails", run.deadline),
    run.halt_at && line("It has been cancelled", "Unless it ends first, it is halted", run.halt_at),
  ].filter(Boolean);
  return isLive(run) && lines.length > 0 && card("Waiting for", null, h("ul", "waits", lines));
}

/** @param {RunDetail} run */
function failed({ failure, status }) {
  if (!failure) return null;
  const title = status === "failed" ? "Failure" : "Last failure";
  return card(
    title,
    code(failure.code),
    h("div", "stack", h("p", "failure", failure.message), failure.trace && block(failure.trace)),
  );
}

/** @param {Stack} stack */
function parkedIn({ frames, depth }) {
  const more = depth > frames.length && h("li", "soft", `and ${count(depth - frames.length)} more`);
  const names = h(
    "ol",
    { class: "frames mono", tabindex: 0 },
    frames.map((name) => h("li", "", name)),
    more,
  );
  return depth > 0 && card("Where it is parked", "innermost first", names);
}

/**
 * @param {string} parent
 * @param {Page<Run>} page
 */
function childRuns(parent, { items, next }) {
  const all = h("a", { href: to(["runs"], { parent }) }, next ? "Show all" : "Show as a filter");
  return items.length > 0 && card("Children", all, runTable(items));
}

/** @param {RunDetail} run */
function details(run) {
  const labels = Object.entries(run.labels).map(([name, value]) =>
    h("div", "", soft(`${name} = `), value),
  );
  return [
    card(
      "Details",
      null,
      facts([
        ["Key", run.key && h("a", { href: to(["runs"], { key: run.key }) }, run.key)],
        ["Parent", run.parent && runLink(run.parent)],
        ["Version", code(run.version.slice(0, 12))],
        ["Started", when(run.started_at, "full")],
        ["Ended", !isLive(run) && when(run.updated_at, "full")],
        ["Attempt", run.attempt > 1 && run.attempt],
        ["Parks", count(run.parks)],
        ["Handovers", run.handovers],
        ["Snapshot", run.snapshot_bytes > 0 && bytes(run.snapshot_bytes)],
        ["Labels", labels.length > 0 && labels],
      ]),
    ),
    run.result !== null && card("Result", null, json(run.result)),
    run.input !== null && card("Input", null, json(run.input)),
  ];
}

/**
 * @param {Run} run
 * @param {string} [name]
 */
function signalDialog(run, name) {
  const fields = [
    field("Name", input("name", { required: true, value: name })),
    jsonField("Payload", "payload"),
  ];
  return dialog(`Send ${run.id} a signal`, fields, submitter("Send"), async (values) => {
    await send("POST", address(["runs", run.id, "signals"]), {
      name: values.name.trim(),
      payload: readJson(values.payload),
    });
    return "The signal is stored for the run";
  });
}

/**
 * @param {Run} run
 * @param {string} [name]
 */
function eventDialog(run, name) {
  const fields = [
    field("Name", input("name", { required: true, value: name })),
    field(
      "Key",
      input("key", { value: run.key }),
      "Without a key, it reaches every run that waits for it.",
    ),
    jsonField("Data", "data"),
  ];
  return dialog("Publish an event", fields, submitter("Publish"), async (values) => {
    const did = await send("POST", "events", {
      name: values.name.trim(),
      key: values.key || null,
      data: readJson(values.data),
    });
    const effects = ["started", "resumed", "kept_for", "cancelled"]
      .filter((effect) => did[effect].count)
      .map(
        (effect) =>
          `${effect.replace("kept_for", "is kept for")} ${plural(did[effect].count, "run")}`,
      );
    const why = did.unmatched[0] ? `: ${did.unmatched[0].reason}` : "";
    return `The event ${effects.join(", ") || `moved no run${why}`}`;
  });
}
