import * as awaits from "hibernal:workflow/await@0.1.0";
import * as snooze from "hibernal:workflow/snooze@0.1.0";
import * as wait from "hibernal:workflow/wait@0.1.0";
import { Condition } from "./condition";
import { type Duration, durationText, type Moment, momentText } from "./text";

const optional = (length?: Duration) => (length === undefined ? undefined : durationText(length));

/** One second unless given. */
export function pause(length?: Duration): Condition<undefined> {
  return new Condition(() => wait.pause(optional(length)));
}

export type Unit = "milliseconds" | "seconds" | "minutes" | "hours" | "days" | "weeks";

export function pauseAmount(amount: number, unit: Unit): Condition<undefined> {
  return new Condition(() => wait.pauseAmount(amount, unit));
}

/** A length drawn once, between one and two seconds unless given. */
export function pauseRandom(min?: Duration, max?: Duration): Condition<undefined> {
  return new Condition(() => wait.pauseRandom(optional(min), optional(max)));
}

export interface UntilOptions {
  /** An IANA zone. The tenant's is the default. */
  zone?: string;
  /** Terms such as `-2h` or `+1d -30m`, applied left to right. */
  modifiers?: string;
  /** Seconds, or a rule that uses the tenant's zone. */
  tzOffset?: number | "ACCOUNT" | "ACCOUNT_UTC";
}

export interface AtTimeOptions {
  /** An IANA zone. The tenant's is the default. */
  zone?: string;
  /** Monday to Friday only. */
  businessDay?: boolean;
}

function snoozing(
  make: typeof snooze.until,
  text: string,
  { zone, modifiers, tzOffset, businessDay }: UntilOptions & AtTimeOptions,
): Condition<undefined> {
  const options = new snooze.Options();
  try {
    if (zone !== undefined) options.zone(zone);
    if (modifiers !== undefined) options.modifiers(modifiers);
    if (tzOffset !== undefined) options.tzOffset(String(tzOffset));
    if (businessDay) options.businessDay();
    return new Condition(() => make(text, options));
  } finally {
    options[Symbol.dispose]();
  }
}

export function until(when: Moment, options: UntilOptions = {}): Condition<undefined> {
  return snoozing(snooze.until, momentText(when), options);
}

/** The next time that the clock shows `09:00`, `9am` or `noon`. */
export function atTime(time: string, options: AtTimeOptions = {}): Condition<undefined> {
  return snoozing(snooze.atTime, time, options);
}

/** A signal sent to this run. The outcome's data is its payload. */
export function signal<T = unknown>(name: string): Condition<T> {
  return new Condition(() => awaits.signal(name));
}

function combined(make: typeof awaits.any, parts: Condition[], timeout: Duration): Condition {
  // A part that has ended has no handle left, so a pause of no length stands for it.
  const standIn = wait.pause("0ms");
  try {
    const handles = parts.map((part) => part.handle.open ?? standIn);
    return new Condition(() => make(handles, durationText(timeout)), parts);
  } finally {
    standIn[Symbol.dispose]();
  }
}

/** The first of these to be met. Await that one for its own outcome. */
export function any(conditions: Condition[], timeout: Duration): Condition {
  return combined(awaits.any, conditions, timeout);
}

export function all(conditions: Condition[], timeout: Duration): Condition {
  return combined(awaits.all, conditions, timeout);
}
