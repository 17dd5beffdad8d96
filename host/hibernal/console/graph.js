// A workflow file as a flow chart, and the way that a run takes through it.

import { h, redraw } from "./dom.js";
import { plural } from "./format.js";

/** @import { Graph, Step } from "./types.js" */

/** For each preview, the kinds of edge that it does not take. */
const PREVIEWS = {
  "All paths": null,
  "If waits match": ["timeout", "error", "cancel"],
  "If waits time out": ["matched", "error", "cancel"],
};

/** @typedef {{preview: keyof typeof PREVIEWS}} View Outlives the drawing, which is made again as counts change. */

/** @returns {View} */
export const newView = () => ({ preview: "All paths" });

/**
 * The ids of the steps that a run can reach without those edges.
 * @param {Graph} graph
 * @param {string[]} avoided
 */
function reachable({ edges }, avoided) {
  const taken = Map.groupBy(
    edges.filter((edge) => !avoided.includes(edge.label)),
    (edge) => edge.from,
  );
  /** @type {Set<string | null>} */
  const reached = new Set([null]);
  for (const from of reached) for (const edge of taken.get(from) ?? []) reached.add(edge.to);
  return reached;
}

/**
 * @param {Graph} graph
 * @param {View} view
 */
export function flowChart(graph, view) {
  const element = h("div", "stack");
  const draw = () => {
    const choices = /** @type {View["preview"][]} */ (Object.keys(PREVIEWS)).map((preview) => {
      const click = () => {
        view.preview = preview;
        draw();
      };
      return h(
        "button",
        { type: "button", "aria-current": preview === view.preview && "true", click },
        preview,
      );
    });
    const hasChoice = graph.steps.some((step) => step.can_time_out);
    const chart = h("div", { class: "flow", tabindex: 0 }, lanes(graph, PREVIEWS[view.preview]));
    redraw(element, [
      hasChoice && h("div", { class: "tabs", role: "group", "aria-label": "Preview" }, choices),
      chart,
    ]);
  };
  draw();
  return element;
}

/**
 * @param {Graph} graph
 * @param {string[] | null} avoided
 */
function lanes(graph, avoided) {
  const reached = avoided && reachable(graph, avoided);
  const inside = Map.groupBy(graph.steps, (step) => step.parent);
  const isOff = (/** @type {Step} */ step) => reached !== null && !reached.has(step.id);
  const failsOnTimeout = new Set(
    graph.edges
      .filter((edge) => edge.label === "timeout" && edge.to === null)
      .map((edge) => edge.from),
  );

  /** @type {(parent: Step | null) => HTMLElement[]} */
  const lanesOf = (parent) =>
    [...Map.groupBy(inside.get(parent?.id ?? null) ?? [], (step) => step.within)].map(
      ([within, steps]) => {
        const isMatched = within === "then" && parent?.can_time_out;
        const tone = isMatched ? "matched" : { on_timeout: "timeout", on_error: "failed" }[within];
        const title =
          { steps: "start", do: "repeats" }[within] ??
          (tone === "matched" ? "matched" : within.replace("_", " "));
        const isPlainGroup = parent?.kind === "do" && !parent.summary;
        return h(
          "div",
          "lane",
          h(
            "span",
            `badge ${tone || "moment"} ${steps.every(isOff) ? "off" : ""}`,
            isPlainGroup && within === "do" ? "do" : title,
          ),
          h("ol", "", steps.map(item)),
        );
      },
    );

  /** @type {(step: Step) => HTMLElement} */
  const item = (step) => {
    const below = lanesOf(step);
    const ends =
      failsOnTimeout.has(step.id) && !inside.get(step.id)?.some((it) => it.within === "on_timeout");
    const box = h(
      "div",
      {
        class: `step ${step.kind === "wait" ? "snoozed" : "moment"} ${isOff(step) ? "off" : ""}`,
        title: `${step.id}, line ${step.line}`,
      },
      h(
        "div",
        "actions",
        h("strong", "", step.name ?? step.kind.replace("_", " ")),
        step.runs > 0 && h("span", "badge waiting", plural(step.runs, "run")),
      ),
      h("small", "soft clipped", step.name && `${step.kind} `, step.summary),
      ends && h("small", "soft", "A timeout ends the run."),
      isOff(step) && h("span", "unseen", "Not on this path."),
    );
    return h("li", "", box, below.length > 0 && h("div", "lanes", below));
  };
  return lanesOf(null);
}
