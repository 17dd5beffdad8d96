// The cases that need a server.

import * as hibernal from "hibernal";

const { children, events, link, links, mail, run, secrets, signal, variables } = hibernal;

const SECRET = "conformance";

export async function parent(workflow) {
  const id = run.id();
  run.setLabel("scratch", "soon gone");
  run.setLabel("scratch", undefined);
  return {
    run: identity(),
    children: await useChildren(workflow, id),
    events: await useEvents(id),
    variables: await useVariables(`count:${id}`),
    secret: secrets.get(SECRET).length,
    mail: await useMail(id),
    receipt: await useReceipts(`provider-${id}`),
    links: await useLinks(),
  };
}

export async function child() {
  const first = signal("ask").keep();
  first.reply({ echo: await data(first) });
  using second = signal("ask").keep();
  await second;
  second.refuse("once is enough");
  return identity();
}

export async function cancelled() {
  run.setStatus("waiting");
  try {
    await signal("never");
  } catch (error) {
    if (!(error instanceof hibernal.Cancelled)) throw error;
    run.setStatus("cleaned up");
  }
}

function identity() {
  return { attempt: run.attempt(), key: run.businessKey() ?? null, parent: run.parentId() ?? null };
}

const data = async (condition) => (await condition).data;

const errorCode = (condition) =>
  condition.then(
    () => null,
    (error) => error.code,
  );

async function useChildren(workflow, id) {
  const key = `child-${id}`;
  const child = children.start(workflow, { case: "server-child" }, { key });
  const reply = await data(events.signal(child, "ask", 21));
  const refusal = await errorCode(events.signal(child, "ask", 22));
  const seen = await data(hibernal.child(child));
  const failing = children.start(workflow, { case: "unknown" });
  for (const count of [1, 2]) {
    const input = { case: "parks", count, pause: "10ms" };
    children.start(workflow, input, { group: "pair", detached: true });
  }
  const pair = await data(hibernal.childGroup("pair"));
  return {
    reply,
    refusal,
    knows: seen.key === key && seen.parent === id,
    failed: await errorCode(hibernal.child(failing)),
    group: pair.map((ended) => ended.result),
  };
}

async function useEvents(key) {
  events.publish("paid", { amount: 5 }, { key });
  events.publish("paid", { amount: 20.5 }, { key });
  const report = await data(events.publish("paid", { amount: 50 }, { key }));
  events.publish(`ping-${key}`, { n: 1 });
  const large = { key, fields: { amount: "integer" }, filter: "event.amount > 10" };
  return {
    reported: report?.constructor === Object,
    paid: await data(hibernal.event("paid", large)),
    ping: await data(hibernal.event(`ping-${key}`)),
  };
}

async function useVariables(name) {
  const swap = (expected, value) => variables.compareAndSet(name, expected, value);
  const unset = variables.get(name) === undefined;
  const created = [swap(undefined, 1), swap(undefined, 9)];
  const first = variables.get(name).version;
  const next = hibernal.variable(name);
  const second = variables.set(name, 2);
  const changed = [await data(next), await data(hibernal.variable(name, first))];
  return {
    unset,
    created,
    changed: changed.map((change) => change.value),
    swapped: [swap(first, 9), swap(second, 3)],
    value: variables.get(name).value,
  };
}

async function useMail(id) {
  const content = Uint8Array.of(0, 1, 255);
  const sent = mail.send({
    subject: `Conformance ${id}`,
    sender: "sender@example.com",
    to: "to@example.com",
    cc: ["cc@example.com"],
    bcc: "bcc@example.com",
    replyTo: "replies@example.com",
    text: "plain words",
    html: "<p>rich words</p>",
    attachments: [{ fileName: "bytes.bin", mediaType: "application/octet-stream", content }],
  });
  await sent.accepted;
  return sent.id !== "";
}

async function useReceipts(messageId) {
  mail.track(messageId);
  events.receipt(messageId, "opened");
  await events.receipt(messageId, "delivered", { code: 250 });
  const receipt = await data(hibernal.receipt(messageId, ["bounced", "delivered"]));
  return [receipt.type, receipt.data];
}

function mintLinks() {
  const urls = {
    plain: links.callback("plain"),
    hook: links.callback("hook", {
      reusable: true,
      method: "PUT",
      basicAuth: { user: "ada", secret: SECRET },
      respond: { status: 202, headers: { "x-hook": "taken" }, body: "thanks" },
    }),
    ask: links.callback("ask", {
      headerAuth: { header: "x-key", secret: SECRET },
      respondFromRun: true,
    }),
    signed: links.callback("signed", { signed: { secret: SECRET } }),
    approval: links.approval("approval", {
      title: "Ship it?",
      description: "Order 7",
      approver: "ada",
    }),
    form: links.form("form", {
      title: "Details",
      fields: [
        { name: "age", label: "Age", kind: "integer", required: true },
        { name: "size", label: "Size", choices: ["small", "large"] },
      ],
    }),
  };
  for (const [name, url] of Object.entries(urls)) run.setLabel(name, url);
  run.setStatus("links");
}

async function useLinks() {
  mintLinks();
  const bodies = [];
  for (const name of ["plain", "hook", "hook", "signed"]) {
    bodies.push((await data(link(name))).body);
  }
  const asked = link("ask").keep();
  asked.reply({ echo: (await data(asked)).body });
  return { bodies, approval: await data(link("approval")), form: await data(link("form")) };
}
