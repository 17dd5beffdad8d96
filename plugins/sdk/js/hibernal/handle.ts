// The life of one host condition: polled while wanted, dropped when it is of no more use.

import type * as host from "hibernal:workflow/types@0.1.0";
import { watch } from "../runtime/watch";
import { call, HibernalError } from "./errors";
import { type Source, shelve } from "./pending";

export class Handle implements Source {
  #open?: host.Condition;
  #kept?: host.Condition;
  #parts?: Handle[];
  #wanted?: Set<object>;
  #shelved = 0;
  #unwatch?: () => void;
  #answer?: () => host.Outcome;
  #settled?: PromiseWithResolvers<void>;

  constructor(condition: host.Condition, parts?: Handle[]) {
    this.#open = condition;
    this.#parts = parts;
    if (parts) for (const part of parts) part.shelve();
  }

  /** Fulfilled once it is wanted and `wait` has its answer, good or bad. */
  get settled(): Promise<void> {
    this.#settled ??= Promise.withResolvers();
    return this.#settled.promise;
  }

  /** The host's condition, if it has not been dropped. */
  get open(): host.Condition | undefined {
    return this.#open;
  }

  /** The host's condition, from `keep` until `cancel`. */
  get kept(): host.Condition | undefined {
    return this.#kept;
  }

  keep(): void {
    this.#kept ??= this.#open;
  }

  wait(): host.Outcome {
    const open = this.#open;
    if (open) {
      try {
        const outcome = call(() => open.wait());
        this.#settle(() => outcome);
      } catch (error) {
        this.#fail(error);
      }
    }
    return (this.#answer as () => host.Outcome)();
  }

  cancel(message: string): void {
    if (this.#open) this.#fail(new HibernalError({ code: "cancelled", message }));
    this.#kept?.[Symbol.dispose]();
    this.#kept = undefined;
  }

  want(by: object): void {
    const open = this.#open;
    if (!open) {
      this.#settled?.resolve();
      return;
    }
    this.#wanted ??= new Set();
    this.#wanted.add(by);
    this.#unwatch ??= watch(
      () => open.subscribe(),
      () => {
        this.#unwatch = undefined;
        try {
          this.wait();
        } catch {
          // Whoever awaits the condition gets this error from `settled`.
        }
      },
    );
  }

  withdraw(by: object): void {
    this.#wanted?.delete(by);
    if (!this.#wanted?.size) this.#stopWatching();
  }

  shelve(): void {
    this.#shelved++;
  }

  unshelve(): void {
    if (--this.#shelved > 0 || this.#wanted?.size || this.#kept) return;
    // Nobody is listening, so its callbacks are not run and no rejection is left unhandled.
    this.#drop(() => {
      const message = "nothing awaited this condition for too long; call keep() on it";
      throw new HibernalError({ code: "cancelled", message });
    });
  }

  #stopWatching(): void {
    this.#unwatch?.();
    this.#unwatch = undefined;
  }

  #fail(error: unknown): void {
    this.#settle(() => {
      throw error;
    });
  }

  #settle(answer: () => host.Outcome): void {
    this.#drop(answer);
    this.#settled?.resolve();
  }

  #drop(answer: () => host.Outcome): void {
    if (!this.#open) return;
    this.#stopWatching();
    if (!this.#kept) this.#open[Symbol.dispose]();
    this.#open = undefined;
    this.#answer = answer;
    if (!this.#parts) return;
    shelve(this.#parts);
    for (const part of this.#parts) part.unshelve();
  }
}
