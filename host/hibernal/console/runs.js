// What the pages that show runs have in common.

import { address, send } from "./api.js";
import { h } from "./dom.js";
import { plural, relative } from "./format.js";
import { button, confirm, dialog, field, input, jsonField, readJson, submitter } from "./forms.js";
import { badge, runLink, soft, table, to } from "./parts.js";

/** @import { Awaited, Count, Run } from "./types.js" */

export const LIVE = ["running", "snoozed", "waiting"];
export const STATUSES = [...LIVE, "succeeded", "failed", "cancelled", "halted"];
const TIMERS = ["pause", "snooze", "sleep", "retry"];

export const CANCEL_EFFECT =
  "Each run is told, and has a grace period to clean up. Children follow. This cannot be undone.";

/** @param {Awaited} wait */
export const isTimer = (wait) => TIMERS.includes(wait.kind);

/** @param {Run} run */
export const isLive = (run) => LIVE.includes(run.status);

/**
 * @param {Count[]} counts
 * @param {(count: Count) => boolean} fits
 */
export const total = (counts, fits) => counts.filter(fits).reduce((sum, it) => sum + it.runs, 0);

/** @param {Awaited} wait */
export const waitName = (wait) => [wait.kind, wait.name && h("strong", "", ` ${wait.name}`)];

/** @param {Run} run */
function summary(run) {
  const [first, ...others] = run.waiting_for;
  if (!first) return run.failure && h("span", "soft clipped", run.failure.message.slice(0, 300));
  const until =
    first.until && soft([isTimer(first) ? " ends " : " times out ", relative(first.until, 2)]);
  return [...waitName(first), until, others.length > 0 && soft(` and ${others.length} more`)];
}

/**
 * @param {Run} run
 * @param {string} action
 * @param {string} done
 */
export async function act(run, action, done) {
  const { changed } = await send("POST", address(["runs", run.id, "actions", action]));
  return changed ? `${done} ${plural(changed, "run")}` : "Nothing was changed";
}

/** @param {Run} run */
export function runActions(run) {
  const named = (/** @type {string} */ verb) => ({ "aria-label": `${verb} ${run.id}` });
  const cancel = () =>
    confirm(`Cancel ${run.id}?`, CANCEL_EFFECT, "Cancel the run", () =>
      act(run, "cancel", "Cancelled"),
    );
  const retry = () =>
    dialog(
      `Retry ${run.id}?`,
      h(
        "p",
        "soft",
        "From its last wait, it goes on as it was saved there. From the start, it repeats all that it did, on the present version.",
      ),
      [
        h("button", { name: "how", value: "retry-from-start" }, "From the start"),
        h("button", { name: "how", value: "retry", class: "main" }, "From its last wait"),
      ],
      ({ how }) => act(run, how, "Retried"),
    );
  return [
    run.waiting_for.some(isTimer) &&
      button("Wake", "operate", () => act(run, "wake", "Woke"), named("Wake")),
    isLive(run) && !run.halt_at && button("Cancel", "operate", cancel, named("Cancel")),
    run.status === "failed" && button("Retry", "operate", retry, named("Retry")),
  ];
}

/** @param {Run[]} runs */
export function runTable(runs) {
  const row = (/** @type {Run} */ run) => [
    [runLink(run.id), h("small", "soft clipped", run.workflow, run.key && ` · ${run.key}`)],
    badge(run.status),
    (run.waiting_for.length > 0 || run.failure || run.note) && [
      h("div", "", summary(run)),
      run.note && h("small", "soft clipped", run.note),
    ],
    soft(relative(run.started_at)),
    runActions(run).some(Boolean) && runActions(run),
  ];
  return table(["Run", "Status", "Details", "Started", ""], runs.map(row));
}

/** @param {string} workflow */
export function startDialog(workflow) {
  const fields = [
    jsonField("Input", "input"),
    field("Business key", input("key"), "Such as an order's number. It may be empty."),
  ];
  return dialog(`Start ${workflow}`, fields, submitter("Start"), async (values) => {
    const start = { workflow, input: readJson(values.input), key: values.key.trim() || null };
    const { id, outcome } = await send("POST", "runs", start);
    location.hash = to(["runs", id]);
    return outcome === "skipped" ? "Not started: this run has the key" : `Run ${outcome}`;
  });
}
