// JavaScript's times, as the text that the host reads.

/** Milliseconds, or text such as `250ms`, `2h30m` or `1 day`. */
export type Duration = number | string;

/** A date, or text such as `tomorrow 9am`. */
export type Moment = Date | string;

export function durationText(length: Duration): string {
  return typeof length === "string" ? length : `${Math.ceil(length)}ms`;
}

export function momentText(when: Moment): string {
  return typeof when === "string" ? when : when.toISOString();
}
