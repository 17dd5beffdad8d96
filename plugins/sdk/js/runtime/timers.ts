// Replaces the engine's timers, which overflow after 24.8 days, and which fire
// in the order that they were made when a run wakes late.

import { elapsedMs } from "./clock";

export const engineSetTimeout = setTimeout;
export const engineClearTimeout = clearTimeout;
export const ENGINE_LONGEST_MS = 2 ** 31 - 1;

interface Timer {
  id: number;
  dueMs: number;
  repeatMs?: number;
  fire: () => void;
}

/** Soonest first. One engine timer stands for the first. */
const queue: Timer[] = [];
let lastId = 0;
let engineTimer: number | undefined;
let onUncaught: ((thrown: unknown) => void) | undefined;

function arm(): void {
  if (!onUncaught) return;
  if (engineTimer !== undefined) engineClearTimeout(engineTimer);
  engineTimer = undefined;
  if (queue.length === 0) return;
  const leftMs = Math.max(0, Math.ceil(queue[0].dueMs - elapsedMs()));
  engineTimer = engineSetTimeout(fireFirst, Math.min(leftMs, ENGINE_LONGEST_MS));
}

function enqueue(timer: Timer): void {
  const position = queue.findLastIndex((other) => other.dueMs <= timer.dueMs) + 1;
  queue.splice(position, 0, timer);
  if (position === 0) arm();
}

function fireFirst(): void {
  engineTimer = undefined;
  const nowMs = elapsedMs();
  const timer = queue[0].dueMs <= nowMs ? queue.shift() : undefined;
  if (timer?.repeatMs !== undefined) enqueue({ ...timer, dueMs: nowMs + timer.repeatMs });
  arm();
  try {
    timer?.fire();
  } catch (thrown) {
    onUncaught?.(thrown);
  }
}

function setter(repeats: boolean) {
  return (callback: (...args: unknown[]) => void, delay?: number, ...args: unknown[]): number => {
    const delayMs = Math.max(0, Number(delay) || 0);
    enqueue({
      id: ++lastId,
      dueMs: elapsedMs() + delayMs,
      repeatMs: repeats ? delayMs : undefined,
      fire: () => callback(...args),
    });
    return lastId;
  };
}

function clear(id?: number): void {
  const position = queue.findIndex((timer) => timer.id === id);
  if (position >= 0) queue.splice(position, 1);
  if (position === 0) arm();
}

/** Timers that were set at build time count from now. */
export function startTimers(uncaught: (thrown: unknown) => void): void {
  onUncaught = uncaught;
  arm();
}

Object.assign(globalThis, {
  setTimeout: setter(false),
  setInterval: setter(true),
  clearTimeout: clear,
  clearInterval: clear,
});
