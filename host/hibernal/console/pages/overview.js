import { get } from "../api.js";
import { barChart } from "../chart.js";
import { h } from "../dom.js";
import { count, DAY, HOUR, MINUTE, plural, when, zone } from "../format.js";
import { region } from "../live.js";
import { card, empty, heading, tabs, to } from "../parts.js";
import { STATUSES, total } from "../runs.js";

/** @import { Count, HourCount, WakeUps } from "../types.js" */
/** @typedef {{name: string, step: number, steps: number}} Span */

/** @type {Record<string, Span>} */
const SPANS = {
  day: { name: "24 hours", step: HOUR, steps: 24 },
  week: { name: "7 days", step: 6 * HOUR, steps: 28 },
  month: { name: "30 days", step: DAY, steps: 30 },
};

/** @param {Record<string, string>} query */
export async function overviewPage(query) {
  const span = Object.hasOwn(SPANS, query.span) ? SPANS[query.span] : SPANS.day;
  const choices = tabs(
    "Span",
    Object.entries(SPANS).map(([key, it]) => [it.name, to([], { span: key }), it === span]),
  );
  return [
    heading("Overview", `Times are in ${zone()}.`, choices),
    await Promise.all([
      region(() => get(["counts"]), totals),
      region(
        () => loadHistory(span),
        (data) => history(span, data),
      ),
      region(
        () => loadWakeUps(span),
        (steps) => wakeUps(span, steps),
      ),
    ]),
  ];
}

/** @param {Count[]} counts */
function totals(counts) {
  const tile = (/** @type {string} */ status) =>
    h(
      "a",
      { class: `tile ${status}`, href: to(["runs"], { status }) },
      h("span", "", status),
      h("strong", "", count(total(counts, (it) => it.status === status))),
    );
  return h("div", "tiles", STATUSES.map(tile));
}

/**
 * @param {Span} span
 * @param {number} from
 */
const labels = (span, from) => ({
  tick: when(from, span.step === HOUR ? "clock" : "day"),
  title: `${when(from, "short")} to ${when(from + span.step, span.step === HOUR ? "clock" : "short")}`,
});

/** @param {Span} span */
async function loadHistory(span) {
  const back = span.step * span.steps;
  /** @type {HourCount[]} */
  const hours = await get(["counts", "hourly"], { hours: back / HOUR });
  return { hours, from: (Math.floor(Date.now() / HOUR) + 1) * HOUR - back };
}

/**
 * @param {Span} span
 * @param {{hours: HourCount[], from: number}} data
 */
function history(span, { hours, from }) {
  const sums = Array.from({ length: span.steps }, () => STATUSES.map(() => 0));
  for (const { hour, status, runs } of hours) {
    const step = sums[Math.floor((Date.parse(hour) - from) / span.step)];
    if (step) step[STATUSES.indexOf(status)] += runs;
  }
  const bars = sums.map((sizes, index) => ({
    ...labels(span, from + index * span.step),
    parts: sizes
      .map((size, at) => /** @type {[string, number]} */ ([STATUSES[at], size]))
      .filter(([, size]) => size > 0),
  }));
  const all = sums.flat().reduce((sum, size) => sum + size);
  const about = `${plural(all, "run")} started in the last ${span.name}`;
  const hint = ["Deploy a ", h("a", { href: to(["workflows"]) }, "workflow"), " and start it."];
  return card(
    "Runs by status",
    all > 0 && about,
    all ? barChart(about, bars) : empty(`No run started in the last ${span.name}`, hint),
  );
}

/** @param {Span} span */
async function loadWakeUps(span) {
  const start = Math.floor(Date.now() / HOUR) * HOUR;
  /** @type {WakeUps[]} */
  const steps = [];
  while (steps.length < span.steps) {
    const from = new Date(start + steps.length * span.step).toISOString();
    steps.push(
      ...(await get(["counts", "wake-ups"], {
        from,
        minutes: span.step / MINUTE,
        steps: span.steps - steps.length,
      })),
    );
  }
  return steps;
}

/**
 * @param {Span} span
 * @param {WakeUps[]} steps
 */
function wakeUps(span, steps) {
  const bars = steps.map((step) => ({
    ...labels(span, Date.parse(step.from)),
    parts: /** @type {[string, number][]} */ (step.runs ? [["due", step.runs]] : []),
    orMore: step.or_more,
  }));
  const all = steps.reduce((sum, step) => sum + step.runs, 0);
  const about = `${plural(all, "run")}${steps.some((step) => step.or_more) ? " or more" : ""} due in the next ${span.name}`;
  const nothing = empty(
    `Nothing is due in the next ${span.name}`,
    "Timers, timeouts and deadlines show here.",
  );
  return card("Upcoming wake-ups", all > 0 && about, all ? barChart(about, bars) : nothing);
}
