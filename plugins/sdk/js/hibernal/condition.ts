import type * as host from "hibernal:workflow/types@0.1.0";
import { call, HibernalError } from "./errors";
import { Handle } from "./handle";
import { Pending } from "./pending";
import { type Duration, durationText, type Moment, momentText } from "./text";
import { jsonText } from "./values";

/** How a wait ended. */
export interface Outcome<T = unknown> {
  /** When a pause or snooze was due, or when any other wait would time out. */
  target?: Date;
  resumedAt: Date;
  waitedMs: number;
  waitedSeconds: number;
  /** True only after `continueOnTimeout`. */
  timedOut: boolean;
  /** For `any` and `all`: the positions of the conditions that were met. */
  met: number[];
  /** What arrived, such as a signal's payload. */
  data: T;
}

function lift<T>(outcome: host.Outcome): Outcome<T> {
  return {
    target: outcome.target === undefined ? undefined : new Date(Number(outcome.target)),
    resumedAt: new Date(Number(outcome.resumedAt)),
    waitedMs: Number(outcome.waitedMs),
    waitedSeconds: outcome.waitedSeconds,
    timedOut: outcome.timedOut,
    met: outcome.met.length === 0 ? [] : [...outcome.met],
    data: outcome.data === undefined ? undefined : JSON.parse(outcome.data),
  };
}

/** Something to wait for. Its time counts from when it was made. */
export class Condition<T = unknown> extends Pending<Outcome<T>> implements Disposable {
  /** @internal */
  readonly handle: Handle;

  /** @internal */
  constructor(make: () => host.Condition, parts?: Condition[]) {
    const handle = new Handle(
      call(make),
      parts?.map((part) => part.handle),
    );
    super(handle, () => handle.settled.then(() => lift<T>(handle.wait())));
    this.handle = handle;
  }

  /** Parks the whole run, timers and other promises too, until the condition is met. */
  waitSync(): Outcome<T> {
    return lift(this.handle.wait());
  }

  /** Ends the wait with the error `timed-out` after this long. */
  timeout(after: Duration): this {
    return this.#set((open) => open.timeout(durationText(after)));
  }

  timeoutAt(when: Moment): this {
    return this.#set((open) => open.timeoutAt(momentText(when)));
  }

  /** Makes a timeout an outcome, with `fallback` as its data. */
  continueOnTimeout(fallback?: T): this {
    return this.#set((open) => open.continueOnTimeout(JSON.stringify(fallback)));
  }

  /** Holds it, even after it is met, until `reply`, `refuse` or `cancel`. */
  keep(): this {
    this.handle.keep();
    return this;
  }

  /**
   * Answers the sender of the signal, or the caller of the link, that met a kept condition.
   * The answer leaves when the run next commits.
   */
  reply(answer?: unknown): void {
    this.#answer((kept) => kept.reply(jsonText(answer)));
  }

  /** Tells that sender no. */
  refuse(reason: string): void {
    this.#answer((kept) => kept.refuse(reason));
  }

  /** Drops it, so that it takes no message. Whoever awaits it gets the error `cancelled`. */
  cancel(): void {
    this.handle.cancel("the condition was cancelled");
  }

  [Symbol.dispose](): void {
    this.cancel();
  }

  #answer(send: (kept: host.Condition) => void): void {
    const { kept } = this.handle;
    const message = "to answer a condition, once, call keep() before awaiting it";
    if (!kept) throw new HibernalError({ code: "ended", message });
    call(() => send(kept));
    this.cancel();
  }

  #set(change: (open: host.Condition) => void): this {
    const { open } = this.handle;
    if (!open) throw new HibernalError({ code: "ended", message: "the wait has already ended" });
    call(() => change(open));
    return this;
  }
}
