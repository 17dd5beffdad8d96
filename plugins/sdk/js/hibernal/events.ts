/** Messages to other runs. Each leaves when this run next commits, awaited or not. */

import * as host from "hibernal:workflow/events@0.1.0";
import type { Condition } from "./condition";
import { ignorable } from "./ignorable";
import { jsonText } from "./values";

/** The outcome's data says what the event did: runs started, resumed, kept for, cancelled. */
export function publish(name: string, data?: unknown, { key }: { key?: string } = {}): Condition {
  return ignorable(() => host.publish(name, key, jsonText(data)));
}

/** The outcome's data is the other run's reply. If it refuses, the error is `refused`. */
export function signal<T = unknown>(run: string, name: string, payload?: unknown): Condition<T> {
  return ignorable(() => host.signal(run, name, jsonText(payload)));
}

/** Reports a receipt that came from a provider's own webhook. The data is as for `publish`. */
export function receipt(messageId: string, type: string, data?: unknown): Condition {
  return ignorable(() => host.receipt(messageId, type, jsonText(data)));
}
