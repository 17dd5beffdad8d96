// What has happened to a run.

import { get } from "../api.js";
import { h, styled } from "../dom.js";
import { count, length, relative, when } from "../format.js";
import { card, soft } from "../parts.js";
import { isTimer } from "../runs.js";

/** @import { Entry, RunDetail } from "../types.js" */
/** @typedef {{kind: string, text: string, from: number, to: number | null}} Span A moment ends as it starts. */

const LOGS = ["output", "printed", "debug", "info", "warn", "error"];
const ENTRIES_SHOWN = 200;
const MOST_CHARS = 4000;

/**
 * Gives a function that reads the newest entries, each of them once.
 * @param {string} id
 */
export function journal(id) {
  /** @type {Entry[]} */
  let entries = [];
  return async (/** @type {RunDetail} */ run) => {
    let after = Math.max(entries.at(-1)?.number ?? 0, run.last_entry - ENTRIES_SHOWN);
    while (after < run.last_entry) {
      /** @type {Entry[]} */
      const more = (await get(["runs", id, "timeline"], { after })).entries;
      const known = entries.at(-1)?.number ?? 0;
      const fresh = more.filter((entry) => entry.number > known);
      entries = [...entries, ...fresh.map(shortened)].slice(-ENTRIES_SHOWN);
      after = more.at(-1)?.number ?? run.last_entry;
    }
    return entries;
  };
}

/** @param {Entry} entry */
function shortened({ number, at, stream, text }) {
  return {
    number,
    at,
    stream,
    text: text.length > MOST_CHARS ? `${text.slice(0, MOST_CHARS)}…` : text,
  };
}

/**
 * A park lasts until the run next does anything.
 * @param {Entry[]} entries
 */
function spans(entries) {
  /** @type {Span[]} */
  const all = [];
  /** @type {Span | null} */
  let park = null;
  for (const { stream, text, at } of entries) {
    const from = Date.parse(at);
    // How a park ended is worth a row only if it could have ended otherwise.
    const isNews = stream !== "woke" || text !== park?.text;
    if (park && !["unmatched", "control", "request"].includes(stream)) {
      park.to = from;
      park = null;
    }
    if (stream === "parked") {
      const what = text.replace(/; saved \d+ bytes$/, "").replace(/ until [-\d]+T[\d:.]+Z/g, "");
      const timed = what.split(", ").every((kind) => isTimer({ kind }));
      park = { kind: timed ? "snoozed" : "waiting", text: what, from, to: null };
      all.push(park);
    } else if (stream === "ended") {
      all.push({ kind: text.split(":")[0], text, from, to: from });
    } else if (isNews && !LOGS.includes(stream) && stream !== "unmatched") {
      const verb = { started: "started ", woke: "woke: " }[stream] ?? "";
      all.push({ kind: "moment", text: verb + text, from, to: from });
    }
  }
  return all;
}

/**
 * Every row has the same axis, from the first entry to the run's end, or else to now.
 * @param {{entries: Entry[], until: number}} history
 */
export function timeline({ entries, until }) {
  const all = spans(entries);
  if (!all.length) return null;
  const start = all[0].from;
  const end = Math.max(until, ...all.map((it) => it.from), start + 1);
  const share = (/** @type {number} */ millis) => (millis / (end - start)).toFixed(5);
  const row = (/** @type {Span} */ span) => {
    const lasted = (span.to ?? end) - span.from;
    const mark = h("i", `${span.kind} ${span.to === null ? "open" : ""}`);
    return h(
      "li",
      { title: when(span.from, "exact") },
      h("span", span.to === span.from ? "soft clipped" : "clipped", span.text),
      h(
        "span",
        "track",
        styled(mark, { "--from": share(span.from - start), "--length": share(lasted) }),
      ),
      h("span", "soft lasted", span.to === null ? "open" : lasted > 0 && length(lasted)),
    );
  };
  const style = end - start < 120_000 ? "exact" : "short";
  const axis = h(
    "li",
    "axis soft",
    h("span"),
    h("span", "", h("span", "", when(start, style)), h("span", "", `+${length(end - start)}`)),
  );
  const left = entries[0].number - 1;
  const about = left
    ? `without its first ${count(left)} entries`
    : ["started ", relative(entries[0].at, 2)];
  return card("Timeline", about, h("ol", "timeline", axis, all.map(row)));
}

/** @param {Entry[]} entries */
export function unmatched(entries) {
  const missed = entries.filter((entry) => entry.stream === "unmatched");
  return missed.length > 0 && card("Events that did not match", null, lines(missed, false));
}

/** @param {Entry[]} entries */
export function logs(entries) {
  const logged = entries.filter((entry) => LOGS.includes(entry.stream));
  return logged.length > 0 && card("Logs", null, lines(logged, true));
}

/**
 * @param {Entry[]} entries
 * @param {boolean} showsStream
 */
function lines(entries, showsStream) {
  const line = (/** @type {Entry} */ { at, stream, text }) =>
    h(
      "li",
      stream,
      soft(when(at, "exact")),
      showsStream && h("b", "", stream),
      h("samp", "", text.replace(/^\n|\n$/g, "")),
    );
  return h("ol", "lines mono", entries.map(line));
}
