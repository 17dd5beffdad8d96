/** The run that this step is part of. */

import * as host from "hibernal:workflow/run@0.1.0";
import { call, HibernalError } from "./errors";
import { type Duration, durationText } from "./text";
import { jsonText } from "./values";

export {
  attempt,
  businessKey,
  checkpoint,
  id,
  idempotencyKey,
  parentId,
} from "hibernal:workflow/run@0.1.0";

/** The data that the run started with, or that the last handover passed on. */
export function input<T = unknown>(): T {
  return JSON.parse(host.input());
}

export function log(level: "debug" | "info" | "warn" | "error", message: string): void {
  host.log(level, message);
}

/** Fails the whole run after this long from now. */
export function setDeadline(after: Duration): void {
  call(() => host.setDeadline(durationText(after)));
}

/** Starts the newest version with `input`, as the same run. No `finally` runs. */
export function handover(input: unknown): never {
  throw new HibernalError(host.handover(jsonText(input)));
}

/** Publishes a status that can be read and searched without waking the run. */
export function setStatus(status: string): void {
  call(() => host.setStatus(status));
}

/** As `setStatus`. `undefined` removes the label. */
export function setLabel(name: string, value: string | undefined): void {
  call(() => host.setLabel(name, value));
}
