import type { Error as Refusal } from "hibernal:workflow/types@0.1.0";

/** The host refused a call, or a wait ended badly. */
export class HibernalError extends Error {
  override name = "HibernalError";
  /** Stable, such as `invalid-time` or `timed-out`. */
  readonly code: string;

  constructor({ code, message }: Refusal) {
    super(`${message} (${code})`);
    this.code = code;
  }
}

/** The run was cancelled during a wait. */
export class Cancelled extends HibernalError {
  override name = "Cancelled";
}

/** Fails the step, as any error does, and can mark the failure retryable. */
export class Failure extends Error {
  override name = "Failure";
  readonly retryable: boolean;

  constructor(message: string, options: ErrorOptions & { retryable?: boolean } = {}) {
    super(message, options);
    this.retryable = options.retryable ?? false;
  }
}

/** Calls the host, and throws its refusal as a `HibernalError`. */
export function call<T>(hostCall: () => T): T {
  try {
    return hostCall();
  } catch (thrown) {
    const { payload } = Object(thrown);
    if (!payload) throw thrown;
    throw payload.code === "cancelled" ? new Cancelled(payload) : new HibernalError(payload);
  }
}
