/** The tenant's secrets. */

import * as host from "hibernal:workflow/secrets@0.1.0";
import { call } from "./errors";

export function get(name: string): string {
  return call(() => host.get(name));
}

/** Text for an HTTP header's value, which the host replaces with the secret as it sends. */
export function reference(name: string): string {
  return call(() => host.reference(name));
}
