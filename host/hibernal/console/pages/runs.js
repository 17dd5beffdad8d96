import { address, list, send } from "../api.js";
import { h, redraw } from "../dom.js";
import { plural } from "../format.js";
import { button, confirm, field, input, select } from "../forms.js";
import { region } from "../live.js";
import { card, empty, heading, pager, to } from "../parts.js";
import { CANCEL_EFFECT, runTable, STATUSES } from "../runs.js";

/** @import { Page, Run, Workflow } from "../types.js" */

const WAITS = [
  "pause",
  "snooze",
  "sleep",
  "retry",
  "signal",
  "event",
  "link",
  "receipt",
  "child",
  "children",
  "variable",
  "reply",
  "response",
  "turn",
];
const PAGE_SIZE = 50;

/** @param {Record<string, string>} first */
export async function runsPage(first) {
  let query = first;
  const results = h("div", "region");
  const showResults = async () => {
    const asked = query;
    const found = await region(
      () => list(["runs"], asked, PAGE_SIZE),
      (page) => matches(asked, page),
    );
    if (asked === query) redraw(results, found);
  };
  const [workflows] = await Promise.all([list(["workflows"], {}, 1000), showResults()]);
  const names = workflows.items.map((/** @type {Workflow} */ it) => it.name);

  // The form stays as it is, and so does the focus in it.
  const change = (/** @type {Event} */ event) => {
    event.preventDefault();
    const typed = [...new FormData(filters)].map(([name, value]) => [name, String(value).trim()]);
    query = Object.fromEntries(typed.filter(([, value]) => value));
    history.replaceState(null, "", to(["runs"], query));
    return showResults();
  };
  const choice = (/** @type {string} */ name, /** @type {string[]} */ values) =>
    select(name, [...new Set([...values, query[name]])].filter(Boolean), {
      none: "Any",
      chosen: query[name],
    });
  const others = Object.keys(query).filter(
    (name) => !["status", "workflow", "wait", "key", "cursor"].includes(name),
  );
  const filters = h(
    "form",
    { class: "filters", role: "search", change, submit: change },
    field("Status", choice("status", STATUSES)),
    field("Workflow", choice("workflow", names)),
    field("Waiting for", choice("wait", WAITS)),
    field("Key", input("key", { value: query.key, placeholder: "Any" })),
    others.map((name) => field(name, input(name, { value: query[name] }))),
  );
  return [heading("Runs", null), filters, results];
}

/**
 * @param {Record<string, string>} query
 * @param {Page<Run>} page
 */
function matches(query, { items, next }) {
  const { cursor: _, ...filter } = query;
  const isFiltered = Object.keys(filter).length > 0;
  const none = next
    ? empty("No match so far", "Older runs have not been searched yet.")
    : empty(
        isFiltered ? "No run matches" : "No runs yet",
        isFiltered
          ? h("a", { href: to(["runs"]) }, "Show all runs")
          : ["Start one from its ", h("a", { href: to(["workflows"]) }, "workflow"), "."],
      );
  const bulk = items.length > 0 && [
    button("Wake all", "operate", () =>
      actOnAll(
        filter,
        "wake",
        "Wake",
        "Woke",
        "Their pauses and snoozes end now. Other waits are left alone.",
      ),
    ),
    button("Retry all", "operate", () =>
      actOnAll(
        filter,
        "retry",
        "Retry",
        "Retried",
        "Each goes on from its last wait, if it has one.",
      ),
    ),
    button("Cancel all", "operate", () =>
      actOnAll(filter, "cancel", "Cancel", "Cancelled", CANCEL_EFFECT),
    ),
  ];
  return card(
    isFiltered ? "Matching runs" : "All runs",
    bulk,
    items.length ? runTable(items) : none,
    pager(["runs"], query, next),
  );
}

/**
 * Says how many runs it applies to, on every page of the list, and asks.
 * @param {Record<string, string>} filter
 * @param {string} action
 * @param {string} verb
 * @param {string} done
 * @param {string} effect
 */
async function actOnAll(filter, action, verb, done, effect) {
  const route = address(["actions", action]);
  const { matched } = await send("POST", route, { filter, dry_run: true });
  const kind = action === "retry" ? "failed run" : "live run";
  if (!matched) return `No ${kind} matches`;
  return confirm(
    `${verb} ${plural(matched, kind)}?`,
    effect,
    `${verb} ${plural(matched, "run")}`,
    async () => {
      const { changed } = await send("POST", route, { filter });
      return `${done} ${plural(changed, "run")}`;
    },
  );
}
