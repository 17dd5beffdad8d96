// Keeps parts of a page up to date.

import { updates } from "./api.js";
import { h, redraw } from "./dom.js";
import { failure } from "./parts.js";

/** @import { Child } from "./dom.js" */

const LEAST_GAP = 700;
/** The stream tells only of runs, so everything is also read this often. */
const LONGEST_GAP = 15_000;

/** @type {Map<HTMLElement, () => Promise<void>>} */
const regions = new Map();

/**
 * An element that is drawn again whenever its data has changed.
 * @template T
 * @param {() => Promise<T>} load
 * @param {(data: T) => Child} draw
 */
export async function region(load, draw) {
  const element = h("div", "region");
  let drawn = "";
  let latest = 0;
  const update = async () => {
    const turn = ++latest;
    const data = await load().then(
      (value) => ({ value }),
      (error) => ({ error, text: String(error) }),
    );
    const text = JSON.stringify(data);
    if (turn !== latest || text === drawn) return;
    drawn = text;
    redraw(element, "value" in data ? draw(data.value) : failure(data.error));
  };
  await update();
  // Once it has been on the page, leaving it ends the updates.
  let wasShown = false;
  const madeAt = Date.now();
  regions.set(element, async () => {
    wasShown ||= element.isConnected;
    if (element.isConnected) await update();
    else if (wasShown || Date.now() - madeAt > LONGEST_GAP) regions.delete(element);
  });
  return element;
}

export const refresh = () => Promise.all([...regions.values()].map((update) => update()));

let isStale = false;

/** @param {number} millis */
const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** A hidden tab lets go of the stream, since a browser opens only six connections to a server. */
async function listen(/** @type {(isLive: boolean) => void} */ report) {
  const stop = new AbortController();
  document.addEventListener("visibilitychange", () => stop.abort(), { signal: stop.signal });
  try {
    const reader = (await updates(stop.signal)).body?.getReader();
    report(true);
    // What changed does not matter. Reading slowly has a busy server skip ahead.
    while (reader && !(await reader.read()).done) {
      isStale = true;
      await sleep(LEAST_GAP / 2);
    }
  } catch {
    report(stop.signal.aborted);
  }
  stop.abort();
}

/** @param {(isLive: boolean) => void} report */
export async function follow(report) {
  setInterval(() => {
    isStale = true;
  }, LONGEST_GAP);
  const keepListening = async () => {
    for (; ; await sleep(1000)) if (!document.hidden) await listen(report);
  };
  keepListening();
  for (; ; await sleep(LEAST_GAP)) {
    const isInUse = document.querySelector("dialog") || getSelection()?.isCollapsed === false;
    if (!isStale || document.hidden || isInUse) continue;
    isStale = false;
    const start = Date.now();
    await refresh();
    // A page that is costly to read is read less often.
    await sleep(3 * (Date.now() - start));
  }
}
