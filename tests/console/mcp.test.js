// The official SDK's client, over each transport.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { binary, listening, scriptGuest, serve } from "./harness.js";

/** @type {import("./harness.js").Server} */
let server;
/** @type {Awaited<ReturnType<typeof listening>>} */
let relay;
const guest = scriptGuest();

before(async () => {
  server = await serve();
  relay = await listening(["mcp", "--data", server.data]);
});
after(() => Promise.all([relay.stop(), server.close()]));

/** @type {(url: string, token: string) => StreamableHTTPClientTransport} */
const overHttp = (url, token) =>
  new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
  });

/** @type {Record<string, (token: string) => Parameters<Client["connect"]>[0]>} */
const TRANSPORTS = {
  stdio: (token) =>
    new StdioClientTransport({
      command: binary,
      args: ["mcp", "--data", server.data],
      env: { HIBERNAL_TOKEN: token },
      stderr: "ignore",
    }),
  served: (token) => overHttp(server.url, token),
  relayed: (token) => overHttp(relay.url, token),
};

/**
 * @param {import("node:test").TestContext} context
 * @param {Parameters<Client["connect"]>[0]} transport
 */
async function connect(context, transport) {
  const client = new Client({ name: "test", version: "1" });
  context.after(() => client.close());
  await client.connect(transport);
  /** @type {(name: string, given?: Record<string, unknown>) => Promise<any>} */
  const call = async (name, given = {}) => {
    const { isError, content } = await client.callTool({ name, arguments: given });
    const [{ text }] = /** @type {{text: string}[]} */ (content);
    if (isError) throw new Error(text);
    return JSON.parse(text);
  };
  return { client, call };
}

for (const [name, transport] of Object.entries(TRANSPORTS)) {
  test(`o7: ${name}, an assistant deploys, lists, inspects, wakes and cancels`, async (context) => {
    const { client, call } = await connect(context, transport(server.token));
    const { tools } = await client.listTools();
    const marked = tools
      .filter((tool) => tool.annotations?.destructiveHint)
      .map((tool) => tool.name);
    assert.deepEqual(marked.sort(), [
      "cancel_run",
      "cancel_runs",
      "deploy_workflow",
      "publish_event",
      "retry_run",
      "wake_runs",
    ]);

    const byPath = () => call("deploy_workflow", { name, path: guest });
    if (name === "stdio") await byPath();
    else await assert.rejects(byPath, /not `path`/);
    await call("deploy_workflow", { name, component: readFileSync(guest, "base64") });
    const [woken, one, ...rest] = [1, 2, 3, 4].map((number) => `${name}/${number}`);
    for (const id of [woken, one, ...rest]) {
      await call("start_run", { workflow: name, id, input: [{ pause: "3d" }] });
      await server.until(id, (run) => run.status === "snoozed");
    }
    const filter = { workflow: name, wait: "pause" };
    const page = await call("list_runs", { filter, limit: 3 });
    const last = await call("list_runs", { filter, cursor: page.next });
    assert.deepEqual([page.items.length, last.items[0].id, last.next], [3, woken, null]);

    const { run, stack } = await call("inspect_run", { run: woken });
    assert.equal(run.waiting_for[0].kind, "pause");
    assert.match(stack.frames.join("\n"), /script::/);
    await call("wake_run", { run: woken });
    await server.until(woken, (it) => it.status === "succeeded");
    assert.match(JSON.stringify(await call("read_timeline", { run: woken })), /woken by request/);
    assert.equal((await call("cancel_run", { run: one })).changed, 1);
    await server.until(one, (it) => it.halt_at && !it.waiting_for.length);

    const asked = await call("cancel_runs", { filter });
    assert.deepEqual([asked.matched, asked.changed], [2, 0]);
    await assert.rejects(call("cancel_runs", { filter, confirm: 1 }), /2 runs match, not 1/);
    assert.equal((await call("list_runs", { filter })).items.length, 2);
    assert.equal((await call("cancel_runs", { filter, confirm: 2 })).changed, 2);

    await assert.rejects(call("inspect_run", { run: "nobody" }), /not-found/);
    await assert.rejects(call("cancel_run", { run: ".." }), /is not a name/);
    await assert.rejects(
      call("cancel_runs", { filter: { workfow: name }, confirm: 99 }),
      /workfow/,
    );
  });

  test(`${name}, the token's role holds, and a wrong token gets nothing`, async (context) => {
    const { token } = await server.api("POST", "tokens", { name: "assistant", roles: ["read"] });
    const { call } = await connect(context, transport(token));
    assert.ok((await call("list_runs")).items.length > 0);
    await assert.rejects(call("cancel_run", { run: `${name}/1` }), /forbidden/);
    await assert.rejects(connect(context, transport("wrong")));
  });
}
