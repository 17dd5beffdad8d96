/** The hibernal SDK. Await a condition, or race it as any promise. */

export * from "./arrivals";
export * as children from "./children";
export { Condition, type Outcome } from "./condition";
export { Cancelled, Failure, HibernalError } from "./errors";
export * as events from "./events";
export * as links from "./links";
export * as mail from "./mail";
export * as run from "./run";
export * as secrets from "./secrets";
export type { Duration, Moment } from "./text";
export * as variables from "./variables";
export * from "./waits";
