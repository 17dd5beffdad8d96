// Joins a pollable to the engine's event loop, so that one `poll` covers it,
// the timers and `fetch`.
//
// The engine has no call for this. But its timer is only a handle, which it polls
// and then drops, and the canonical ABI gives out the handle that was freed last.
// So we set a timer, free its handle, and subscribe in its place.

import type { Pollable } from "wasi:io/poll@0.2.12";
import { ENGINE_LONGEST_MS, engineClearTimeout, engineSetTimeout } from "./timers";

/** The bindings keep a resource's handle under a private symbol. */
type Resource = Pollable & Record<symbol, number>;

/** Calls `onReady` once, unless the function that it returns is called first. */
export function watch(subscribe: () => Pollable, onReady: () => void): () => void {
  const probe = subscribe() as Resource;
  const [key] = Object.getOwnPropertySymbols(probe).filter((key) => Number.isInteger(probe[key]));
  const handle = probe[key];
  probe[Symbol.dispose]();

  // A microtask, because the engine drops the pollable only after the callback.
  const timer = engineSetTimeout(() => Promise.resolve().then(onReady), ENGINE_LONGEST_MS);
  probe[key] = handle;
  probe[Symbol.dispose]();

  const pollable = subscribe() as Resource;
  if (pollable[key] !== handle) throw new Error("the host did not reuse a freed handle");
  return () => {
    engineClearTimeout(timer);
    // Named here so that no finalizer drops the handle while the engine owns it.
    void pollable;
  };
}
