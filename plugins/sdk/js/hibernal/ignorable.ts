// The condition of a publish or a send is often ignored, and the engine runs no finalizers.
// So only the newest are kept for a caller who may yet await them.

import type * as host from "hibernal:workflow/types@0.1.0";
import { Condition } from "./condition";
import type { Handle } from "./handle";

const MOST_KEPT = 1000;
const kept: Handle[] = [];

export function ignorable<T>(make: () => host.Condition): Condition<T> {
  const condition = new Condition<T>(make);
  condition.handle.shelve();
  if (kept.push(condition.handle) > MOST_KEPT) kept.shift()?.unshelve();
  return condition;
}
