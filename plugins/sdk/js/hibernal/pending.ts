// Promises that know who is waiting for them.
//
// A promise is never told that it lost a race, so a beaten `signal` would go on
// to take the next message. This file wraps `Promise.race`, `any` and `all` to
// withdraw their interest when they settle.

/** What a pending promise comes from. It is polled only while someone wants it. */
export interface Source {
  want(by: object): void;
  withdraw(by: object): void;
  /** Keeps it usable for a while, though nobody wants it now. */
  shelve(): void;
  unshelve(): void;
}

/** A condition, or what `then`, `catch` and `finally` make from one. */
export class Pending<T> implements Promise<T> {
  readonly [Symbol.toStringTag] = "Promise";

  #promise: Promise<T> | (() => Promise<T>);

  constructor(
    /** @internal */ readonly source: Source,
    promise: Promise<T> | (() => Promise<T>),
  ) {
    this.#promise = promise;
  }

  /**
   * Made only when asked for. Its callbacks would otherwise pile up behind a loop of `waitSync`.
   * @internal
   */
  get promise(): Promise<T> {
    if (typeof this.#promise === "function") this.#promise = this.#promise();
    return this.#promise;
  }

  /** @internal */
  passInterest(to: object): void {
    this.source.want(to);
    this.source.withdraw(this);
  }

  #chain<U>(promise: Promise<U>): Pending<U> {
    const next = new Pending(this.source, promise);
    this.passInterest(next);
    return next;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is there to be awaited
  then<A = T, B = never>(
    onMet?: ((value: T) => A | PromiseLike<A>) | null,
    onFailed?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    return this.#chain(this.promise.then(onMet, onFailed));
  }

  catch<B = never>(onFailed?: ((reason: unknown) => B | PromiseLike<B>) | null): Promise<T | B> {
    return this.#chain(this.promise.catch(onFailed));
  }

  finally(onSettled?: (() => void) | null): Promise<T> {
    return this.#chain(this.promise.finally(onSettled));
  }
}

// The engine runs no finalizers, so nothing says when a loser is out of reach.
// A loop may race one deadline many times, and may also make losers for years.
const SHELVED_RACES = 100;
const shelf: Source[][] = [];

/** Keeps the entrants of a race that has ended, and lets go of an old race's. */
export function shelve(entrants: Source[]): void {
  for (const source of entrants) source.shelve();
  if (shelf.push(entrants) <= SHELVED_RACES) return;
  for (const source of shelf.shift() ?? []) source.unshelve();
}

for (const name of ["race", "any", "all"] as const) {
  const combine: (values: unknown[]) => Promise<unknown> = Promise[name];
  Object.assign(Promise, {
    [name](this: PromiseConstructor, iterable: Iterable<unknown>) {
      const values = [...iterable];
      const pending = values.filter((value) => value instanceof Pending);
      if (pending.length === 0) return combine.call(this, values);
      const race = combine.call(
        this,
        values.map((value) => (value instanceof Pending ? value.promise : value)),
      );
      for (const entrant of pending) entrant.passInterest(race);
      return race.finally(() => {
        const sources = pending.map((entrant) => entrant.source);
        shelve(sources);
        for (const source of sources) source.withdraw(race);
      });
    },
  });
}
