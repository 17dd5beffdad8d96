// The engine sets up each built-in and each shape of object at its first use. This uses the usual
// ones at build time, so that no run has to do that, and then save it. bindings.mjs calls it.

import { checkpoint } from "hibernal:workflow/run@0.1.0";
import * as host from "hibernal:workflow/wait@0.1.0";
import { now } from "wasi:clocks/monotonic-clock@0.2.12";
import { pause, signal } from "../hibernal/waits";

/** It never ends, or its callbacks would be left for each run to call. */
function rehearse(input: string): Promise<unknown> {
  Object.defineProperty(JSON.parse(input), "timeOrigin", { value: Date.now() });
  JSON.stringify({ elapsed: Number(now() - now()) / 1e6, list: [0.5, "text"] });
  checkpoint();
  pause(1).waitSync();
  signal("").waitSync();

  const pollable = host.pause(undefined).subscribe();
  const keys = Object.getOwnPropertySymbols(pollable).filter(Boolean).map(String);
  keys.splice(keys.findIndex(Boolean) + keys.findLastIndex(Boolean), 0, ...new Set(keys));
  pollable[Symbol.dispose]();
  return new Promise((resolve, reject) => Promise.resolve(pause().promise).then(resolve, reject));
}

// Only now can an async function go on after an `await`.
void (async () => await undefined)();

Object.assign(globalThis, { hibernalRehearsal: rehearse });
