/** State that a tenant's runs share. Wait for a change with `variable`. */

import * as host from "hibernal:workflow/variables@0.1.0";
import { call } from "./errors";
import { jsonText, versionOption } from "./values";

export interface Variable<T = unknown> {
  value: T;
  version: number;
}

export function get<T = unknown>(name: string): Variable<T> | undefined {
  const found = call(() => host.get(name));
  return found && { value: JSON.parse(found[0]), version: Number(found[1]) };
}

/** Commits the run, and gives the new version. */
export function set(name: string, value: unknown): number {
  return Number(call(() => host.set(name, jsonText(value))));
}

/** As `set`, but only if the version is still `expected`. `undefined` expects it to be unset. */
export function compareAndSet(name: string, expected: number | undefined, value: unknown): boolean {
  return call(() => host.compareAndSet(name, versionOption(expected), jsonText(value)));
}
