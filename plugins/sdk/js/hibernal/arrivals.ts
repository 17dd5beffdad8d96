// Waits for what happens elsewhere. What arrives early is kept until the run reaches its wait.

import * as host from "hibernal:workflow/await@0.1.0";
import { Condition } from "./condition";
import { versionOption } from "./values";
import type { Variable } from "./variables";

type Kind = "text" | "number" | "integer" | "boolean" | "object" | "list" | "any";

/** An event that these turn down stays for other waits. */
export interface EventOptions {
  /** Matches this key, not the run's business key. */
  key?: string;
  /** What the event's data must have. `?` marks an optional field. */
  fields?: Record<string, Kind | `${Kind}?`>;
  /** A Jinja expression over `event` and `input`, such as `event.amount >= input.total`. */
  filter?: string;
}

/** An event published after this run started, with its key or with none. */
export function event<T = unknown>(
  name: string,
  { key, fields = {}, filter }: EventOptions = {},
): Condition<T> {
  using options = new host.EventOptions();
  if (key !== undefined) options.key(key);
  for (const [field, kind] of Object.entries(fields)) options.field(field, kind);
  if (filter !== undefined) options.filter(filter);
  return new Condition(() => host.event(name, options));
}

export interface Receipt<T = unknown> {
  message_id: string;
  type: string;
  data: T;
}

/** A receipt of one of these types, or of any, for a message that this run sent or tracks. */
export function receipt<T = unknown>(
  messageId: string,
  types: string[] = [],
): Condition<Receipt<T>> {
  return new Condition(() => host.receipt(messageId, types));
}

/** A use of the link that was last minted under this name. `links` has types for the data. */
export function link<T = unknown>(name: string): Condition<T> {
  return new Condition(() => host.link(name));
}

/** The end of one child. The data is its result, or else the error is `child-failed`. */
export function child<T = unknown>(id: string): Condition<T> {
  return new Condition(() => host.child(id));
}

export interface EndedChild<T = unknown> {
  id: string;
  status: string;
  result: T | null;
  failure: unknown;
}

/** The end of every child in a group. */
export function childGroup<T = unknown>(group: string): Condition<EndedChild<T>[]> {
  return new Condition(() => host.children(group));
}

/** A variable having a version after this one, or after its present one. */
export function variable<T = unknown>(name: string, afterVersion?: number): Condition<Variable<T>> {
  return new Condition(() => host.variable(name, versionOption(afterVersion)));
}
