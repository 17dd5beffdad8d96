// The export of every JavaScript plugin: it calls `run` in the plugin's main file.
// Top-level code runs once, at build time.

// First, so that the plugin's top-level code sees our timers and clock.
import "./timers";
import { run as step } from "hibernal:plugin";
import type { Failure } from "hibernal:workflow/types@0.1.0";
import { startClock } from "./clock";
import "./rehearsal";
import { startTimers } from "./timers";
import { originalTrace } from "./trace";

function failure(thrown: unknown): Failure {
  const error = Object(thrown);
  const isData = thrown === error && !(thrown instanceof Error);
  return {
    message: isData ? String(error.message ?? JSON.stringify(thrown)) : String(thrown),
    trace: (thrown instanceof Error && trace(thrown, new Set())) || undefined,
    retryable: error.retryable === true,
  };
}

function trace(error: Error, seen: Set<unknown>): string {
  const { cause } = error;
  const own = originalTrace(error.stack ?? "");
  if (!(cause instanceof Error) || seen.add(error).has(cause)) return own;
  return `${own}Caused by ${cause}\n${trace(cause, seen)}`;
}

export async function run(input: string): Promise<string> {
  try {
    startClock();
    const output = await new Promise((resolve, reject) => {
      startTimers(reject);
      Promise.resolve(step(JSON.parse(input))).then(resolve, reject);
    });
    return JSON.stringify(output) ?? "null";
  } catch (thrown) {
    throw failure(thrown);
  }
}
