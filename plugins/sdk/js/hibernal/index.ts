/** The hibernal SDK. Await a condition, or race it as any promise. */

export { Condition, type Outcome } from "./condition";
export { Failure, HibernalError } from "./errors";
export * as run from "./run";
export type { Duration, Moment } from "./text";
export * from "./waits";
