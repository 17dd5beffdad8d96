/** Runs that this one starts. Wait with `child` or `childGroup`. */

import * as host from "hibernal:workflow/children@0.1.0";
import { call } from "./errors";
import { jsonText } from "./values";

export interface Options {
  /** The child's business key. */
  key?: string;
  /** The group that `childGroup` waits for. */
  group?: string;
  /** The child goes on if its parent is cancelled or halted. */
  detached?: boolean;
}

/** Gives the child's id. It starts when this run next commits. */
export function start(
  workflow: string,
  input?: unknown,
  { key, group, detached }: Options = {},
): string {
  using options = new host.Options();
  if (key !== undefined) options.key(key);
  if (group !== undefined) options.group(group);
  if (detached) options.detached();
  return call(() => host.start(workflow, jsonText(input), options));
}
