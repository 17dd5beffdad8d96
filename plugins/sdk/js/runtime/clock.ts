// Replaces `performance.now`. The engine's is a 32-bit float, which is seconds
// out once a run is months old.

import { now } from "wasi:clocks/monotonic-clock@0.2.12";

let originNs: bigint | undefined;

/** Milliseconds since the run started. It is 0 at build time. */
export function elapsedMs(): number {
  return originNs === undefined ? 0 : Number(now() - originNs) / 1e6;
}

export function startClock(): void {
  originNs = now();
  Object.defineProperty(performance, "timeOrigin", { value: Date.now() });
}

performance.now = elapsedMs;
