/** Mail, sent by the host. Wait for what becomes of it with `receipt`. */

import * as host from "hibernal:workflow/mail@0.1.0";
import type { Condition } from "./condition";
import { call } from "./errors";
import { ignorable } from "./ignorable";

export interface Attachment {
  fileName: string;
  mediaType: string;
  content: Uint8Array;
}

export interface Message {
  subject: string;
  to?: string | string[];
  cc?: string | string[];
  bcc?: string | string[];
  /** The host's address unless given. */
  sender?: string;
  replyTo?: string;
  text?: string;
  html?: string;
  attachments?: Attachment[];
}

export interface Sent {
  id: string;
  /** Met when the mail server has taken the message. */
  accepted: Condition;
}

/** The message leaves when the run next commits. */
export function send(message: Message): Sent {
  using draft = new host.Message(message.subject);
  for (const part of ["to", "cc", "bcc", "sender", "replyTo", "text", "html"] as const) {
    for (const value of [message[part] ?? []].flat()) draft[part](value);
  }
  for (const { fileName, mediaType, content } of message.attachments ?? []) {
    draft.attach(fileName, mediaType, content);
  }
  const [id, accepted] = call(() => host.send(draft));
  return { id, accepted: ignorable(() => accepted) };
}

/** Claims the id of a message sent through a provider's API, to wait for its receipts. */
export function track(messageId: string): void {
  call(() => host.track(messageId));
}
