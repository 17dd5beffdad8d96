/**
 * Unguessable URLs that resume this run. Mint one by name, send it somewhere, then await `link`.
 * It works from the run's next commit.
 */

import * as host from "hibernal:workflow/links@0.1.0";
import { call } from "./errors";

/** Each `secret` is the name of one, never its value. */
export interface CallbackOptions {
  /** Resumes successive waits in order. A link is single-use otherwise. */
  reusable?: boolean;
  /** `POST` unless given. With `GET`, opening the link is enough. */
  method?: string;
  basicAuth?: { user: string; secret: string };
  headerAuth?: { header: string; secret: string };
  /** Callers sign as Standard Webhooks does. */
  signed?: { secret: string };
  /** What the caller gets. */
  respond?: { status: number; headers?: Record<string, string>; body?: string };
  /** The caller waits for `Condition.reply`, which is then the body. */
  respondFromRun?: boolean;
}

/** The data of a wait for a callback. */
export interface Call<T = unknown> {
  method: string;
  query: Record<string, string | string[]>;
  headers: Record<string, string>;
  body: T;
}

export function callback(name: string, given: CallbackOptions = {}): string {
  const { reusable, method, basicAuth, headerAuth, signed, respond, respondFromRun } = given;
  using options = new host.CallbackOptions();
  if (reusable) options.reusable();
  if (method !== undefined) options.method(method);
  if (basicAuth) options.basicAuth(basicAuth.user, basicAuth.secret);
  if (headerAuth) options.headerAuth(headerAuth.header, headerAuth.secret);
  if (signed) options.signed(signed.secret);
  if (respond) {
    options.respond(respond.status, Object.entries(respond.headers ?? {}), respond.body ?? "");
  }
  if (respondFromRun) options.respondFromRun();
  return call(() => host.callback(name, options));
}

export interface Page {
  title: string;
  description?: string;
}

function mint({ title, description }: Page, finish: (page: host.Page) => string): string {
  using page = new host.Page(title);
  if (description !== undefined) page.description(description);
  return call(() => finish(page));
}

/** The data of a wait for an approval. */
export interface Decision {
  approved: boolean;
  comment: string | null;
  approver: string | null;
}

/** A page on which to approve or deny. Mint one for each approver. */
export function approval(name: string, given: Page & { approver?: string }): string {
  return mint(given, (page) => host.approval(name, given.approver, page));
}

export type Kind = "text" | "long-text" | "email" | "number" | "integer" | "boolean" | "date";

export type Field = { name: string; label: string; required?: boolean } & (
  | { kind?: Kind }
  | { choices: string[] }
);

/** The data of a wait for a form has its fields. */
export function form(name: string, given: Page & { fields: Field[] }): string {
  return mint(given, (page) => {
    for (const field of given.fields) {
      const required = field.required ?? false;
      if ("choices" in field) page.choice(field.name, field.label, field.choices, required);
      else page.field(field.name, field.label, field.kind ?? "text", required);
    }
    return host.form(name, page);
  });
}
