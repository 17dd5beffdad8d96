// The console in Chromium, against a real server.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { browse, newPage, scriptGuest, serve, signIn } from "./harness.js";

/** @import { Locator, Page } from "playwright-core" */

/** @type {import("./harness.js").Server} */
let server;
/** @type {import("playwright-core").Browser} */
let browser;
const guest = scriptGuest();

before(async () => {
  [server, browser] = await Promise.all([serve(), browse()]);
  await server.api("PUT", "tenant", { zone: "Asia/Kolkata" });
  await server.api("PUT", "workflows/script", readFileSync(guest));
});
after(() => Promise.all([browser.close(), server.close()]));

/**
 * A page that is signed in. The test fails if it throws, breaks its policy or asks another origin for anything.
 * @param {import("node:test").TestContext} context
 */
async function open(context, token = server.token) {
  const page = await newPage(browser);
  /** @type {string[]} */
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(String(error)));
  page.on("console", (note) => /Policy|Trusted/.test(note.text()) && trouble.push(note.text()));
  page.on(
    "request",
    (request) => request.url().startsWith(server.url) || trouble.push(request.url()),
  );
  context.after(async () => {
    await page.context().close();
    assert.deepEqual(trouble, []);
  });
  await signIn(page, server, token);
  return page;
}

/** @type {(page: Page, name: string | RegExp) => Locator} */
const button = (page, name) => page.getByRole("button", { name, exact: true });
/** @type {(page: Page, name: string) => Locator} */
const link = (page, name) => page.getByRole("link", { name, exact: true });
/** @type {(page: Page, name: string) => Locator} */
const card = (page, name) => page.getByRole("region", { name, exact: true });
/** @type {(page: Page, path: string) => Promise<unknown>} */
const go = (page, path) => page.goto(`${server.url}/console/#/${path}`);

/**
 * Reaches a control with the Tab key alone, and then types or presses Enter.
 * @param {Locator} control
 * @param {string} [text]
 */
async function byKeys(control, text) {
  const { keyboard } = control.page();
  for (
    let presses = 0;
    !(await control.evaluate((it) => it === document.activeElement));
    presses++
  ) {
    assert.ok(presses < 100, `Tab never reaches ${control}`);
    await keyboard.press("Tab");
  }
  await (text === undefined ? keyboard.press("Enter") : keyboard.insertText(text));
}

test("by keyboard alone: deploy, start, see it snoozed, wake, approve, fill in a form, cancel", async (context) => {
  const page = await open(context);
  const status = (/** @type {string} */ it) => page.locator("h1 .badge", { hasText: it }).waitFor();
  await byKeys(link(page, "Workflows"));
  await byKeys(button(page, "Upload"));
  const chooser = page.waitForEvent("filechooser");
  await byKeys(page.getByLabel("Name"), "orders");
  await byKeys(page.getByLabel("File"));
  await (await chooser).setFiles(guest);
  await byKeys(button(page, "Deploy"));
  await status("active");

  const script = [
    { until: "2090-03-05T09:00:00Z" },
    { mint: "ship", approver: "ada", title: "Ship it?" },
    { resume: "ship" },
    { mint: "size", title: "Your size", fields: { age: "integer", news: "boolean?" } },
    { resume: "size" },
    { signal: "never" },
  ];
  await byKeys(button(page, "Start"));
  await byKeys(page.getByLabel("Input"), "[{");
  await byKeys(page.getByRole("dialog").getByRole("button", { name: "Start" }));
  await page.getByRole("alert").getByText("That is not JSON").waitFor();
  await byKeys(page.getByLabel("Input"), JSON.stringify(script).slice(2));
  await byKeys(page.getByRole("dialog").getByRole("button", { name: "Start" }));
  await status("snoozed");
  const id = page.url().split("/").at(-1) ?? "";
  await card(page, "Waiting for")
    .getByText(/5 Mar 2090.*14:30:00/)
    .waitFor();
  await card(page, "Waiting for")
    .getByText(/^in \d+d \d+h \d+m \d+s$/)
    .waitFor();
  await card(page, "Where it is parked")
    .getByText(/script::/)
    .first()
    .waitFor();

  await byKeys(button(page, `Wake ${id}`));
  await status("waiting");
  await byKeys(card(page, "Waiting for").getByRole("link"));
  await byKeys(button(page, "Decide: Ship it?"));
  await byKeys(page.getByLabel("Comment"), "fine");
  await byKeys(button(page, "Approve"));
  await byKeys(button(page, "Fill in: Your size"));
  await byKeys(page.getByLabel("age"), "36");
  await byKeys(button(page, "Send"));
  await page.getByText("Nothing is waiting for an answer").waitFor();

  await byKeys(link(page, "Runs"));
  await byKeys(button(page, `Cancel ${id}`));
  await page.keyboard.press("Escape");
  assert.equal((await server.api("GET", `runs/${id}`)).halt_at, null);
  await byKeys(button(page, `Cancel ${id}`));
  await byKeys(button(page, "Cancel the run"));
  // The script goes on after a wait that was cancelled, and gives what each wait gave.
  const { result } = await server.until(id, (run) => run.result);
  assert.deepEqual([result[2].data.approved, result[2].data.comment], [true, "fine"]);
  assert.deepEqual([result[4].data, result[5].error], [{ age: 36, news: false }, "cancelled"]);
});

test("a filter updates live, and its runs are cancelled together after a count", async (context) => {
  const page = await open(context);
  await server.start("script", "other", [{ pause: "1d" }], "batch");
  await link(page, "Runs").click();
  await page.getByLabel("Waiting for").selectOption("event");
  await page.getByLabel("Key").fill("batch");
  await page.keyboard.press("Enter");
  await page.getByText("No run matches").waitFor();
  for (const id of ["one", "two"])
    await server.start("script", id, [{ event: "paid", fields: { sum: "number" } }], "batch");
  await link(page, "two").click();

  await button(page, "Send an event").click();
  await page.getByLabel("Data").fill('{"sum": "much"}');
  await button(page, "Publish").click();
  await card(page, "Events that did not match")
    .getByText(/"sum" is not of kind number/)
    .waitFor();
  await page.goBack();
  await button(page, "Cancel all").click();
  await button(page, "Cancel 2 runs").click();
  await page.getByText("No run matches").waitFor();
  assert.equal((await server.api("GET", "runs/other")).status, "snoozed");
});

test("a run is signalled, shows its children and a timeline to scale, and is retried", async (context) => {
  const page = await open(context);
  const script = [
    { start: "script", input: [] },
    { pause: "100ms" },
    { pause: "400ms" },
    { signal: "go" },
    { flaky: 1 },
  ];
  await server.start("script", "a/b #1", script);
  await server.until("a/b #1", (run) => run.status === "waiting");
  await go(page, "runs/a%2Fb%20%231");
  await card(page, "Children").getByText("succeeded").waitFor();
  await button(page, "Signal").click();
  await page.getByLabel("Payload").fill("12345678901234567890");
  await button(page, "Send").click();
  await card(page, "Failure").getByText("try again").waitFor();

  /** @type {{at: string, stream: string}[]} */
  const entries = (await server.api("GET", "runs/a%2Fb%20%231/timeline")).entries;
  const [first, , parked, woke] = entries
    .filter((it) => ["started", "parked", "woke"].includes(it.stream))
    .map((it) => Date.parse(it.at))
    .filter((_, at) => at !== 2);
  const expected = (woke - parked) / (Date.parse(entries.at(-1)?.at ?? "") - first);
  await card(page, "Timeline").getByText("failed: try again").waitFor();
  const drawn = await page
    .locator(".track .snoozed")
    .nth(1)
    .evaluate(
      (bar) => (bar.clientWidth - bar.clientHeight) / (bar.parentElement?.clientWidth ?? 0),
    );
  assert.ok(Math.abs(drawn - expected) < 0.02, `${drawn} is not ${expected}`);

  await button(page, /^Retry/).click();
  await button(page, "From the start").click();
  await button(page, "Signal").click();
  await page.getByLabel("Name").fill("go");
  await page.getByLabel("Payload").fill("12345678901234567890");
  await button(page, "Send").click();
  await card(page, "Result")
    .getByText(/"text": "12345678901234567890"/)
    .waitFor();
});

test("a file is previewed before it is deployed, and its graph counts the runs at each step", async (context) => {
  const page = await open(context);
  const file = (/** @type {string} */ text) => ({
    name: "chase.yaml",
    mimeType: "text/yaml",
    buffer: Buffer.from(text),
  });
  const steps =
    "name: chase\nsteps:\n- wait: {event: paid, timeout: 1d}\n  then: [{log: thanks}]\n  on_timeout: [{log: remind}]\n- log: after\n";
  await go(page, "workflows");
  await button(page, "Upload").click();
  await page.getByLabel("File").setInputFiles(file(steps.replace("wait", "wiat")));
  await page.getByRole("alert").getByText(/wiat/).waitFor();
  await page.getByLabel("File").setInputFiles(file(steps));
  for (const [preview, skipped] of [
    ["If waits match", "remind"],
    ["If waits time out", "thanks"],
  ]) {
    await button(page, preview).click();
    assert.deepEqual(await page.locator(".step.off small").allTextContents(), [skipped]);
  }
  await button(page, "Deploy").click();
  await card(page, "Versions").waitFor();
  for (const id of ["c1", "c2"]) await server.start("chase", id, null);
  await page.locator(".step", { hasText: "paid" }).getByText("2 runs").waitFor();
  await card(page, "Versions").getByRole("cell", { name: "2", exact: true }).waitFor();
  await button(page, "Pause").click();
  await page.locator("h1 .paused").waitFor();
  await button(page, "Disable").click();
  await button(page, "Disable it").click();
  await page.locator("h1 .disabled").waitFor();
});

test("markup and control characters show as text", async (context) => {
  const page = await open(context);
  const markup = '<img src=x onerror="document.title=1"></td><script>1</script>\u202e';
  const nasty = `${markup}\u001b[2J\u0000`;
  const shown = (/** @type {string} */ text) =>
    text.replace("\u202e", "\\u{202e}").replace("\u001b", "\\u{1b}").replace("\u0000", "\\u{0}");
  const script = [
    { log: nasty },
    { status: markup },
    { tag: "t", value: markup },
    { mint: "q", approver: nasty, title: nasty },
    { resume: "q" },
  ];
  await server.start("script", "it's=/#", script, markup);
  await server.start("script", "broken", [{ fail: nasty }]);
  await server.api("POST", "tokens", { name: markup, roles: ["read"] });
  for (const [path, text, times] of /** @type {const} */ ([
    ["runs", markup, 3],
    ["runs/it's%3D%2F%23", markup, 4],
    ["runs/broken", nasty, 2],
    ["inbox", nasty, 2],
    ["settings/tokens", markup, 1],
    ["settings/audit", markup, 1],
  ])) {
    await go(page, path);
    await page.reload();
    const all = (await page.locator(".frame > main").textContent()) ?? "";
    assert.ok(all.split(shown(text)).length > times, `${path}: ${all}`);
    assert.doesNotMatch(all, /(?!\n)[\p{Cc}\u202e]/u);
    assert.equal(await page.locator("main img, main script").count(), 0);
  }
});

test("settings make tokens, secrets, grants and tenants, and a reader is offered none of it", async (context) => {
  const page = await open(context);
  await go(page, "settings/secrets");
  await button(page, "Set a secret").click();
  await page.getByLabel("Name").fill("api-key");
  await page.getByLabel("Value").fill("hush");
  await button(page, "Save").click();
  await button(page, "Delete api-key").waitFor();
  await link(page, "Grants").click();
  await button(page, "Edit the grants of script").click();
  await page.getByLabel("HTTP hosts").fill("a.example.com, *.example.org");
  await button(page, "Save").click();
  await card(page, "Grants").getByText("a.example.com, *.example.org").waitFor();
  await link(page, "Tokens").click();
  await button(page, "New token").click();
  await page.getByLabel("What it is for").fill("reader");
  await button(page, "Make it").click();
  const reader = await open(context, (await page.locator("dialog pre").textContent()) ?? "");
  await button(page, "Close").click();

  await go(reader, "runs");
  await link(reader, "other").waitFor();
  assert.equal(await reader.locator("main button").count(), 0);
  await button(page, "Revoke reader").click();
  await button(page, "Revoke it").click();
  await page.getByText("Revoked", { exact: true }).waitFor();
  await reader.getByRole("heading", { name: "Sign in" }).waitFor();

  await link(page, "Tenants").click();
  await button(page, "New tenant").click();
  await page.getByLabel("Name", { exact: true }).fill("Zoë");
  await button(page, "Make it").click();
  await button(page, "Close").click();
  await button(page, "Switch to Zoë").click();
  await page.getByText("No run started in the last 24 hours").waitFor();
});

test("a session needs both its cookie and its header, and ends at sign-out", async (context) => {
  const page = await open(context);
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite, cookie.path], [true, "Strict", "/console"]);
  const csrf = await page.evaluate(() => Object.values(localStorage).join());
  assert.ok(!`${cookie.value} ${csrf}`.includes(server.token));
  const halves = { cookie: `${cookie.name}=${cookie.value}`, "x-csrf-token": csrf };
  /** @type {(path: string, headers: Record<string, string>) => Promise<number>} */
  const wake = async (path, headers) =>
    (await fetch(`${server.url}${path}/runs/other/actions/wake`, { method: "POST", headers }))
      .status;
  assert.equal(await wake("/console/v1", { cookie: halves.cookie }), 401);
  assert.equal(await wake("/console/v1", { "x-csrf-token": csrf }), 401);
  assert.equal(await wake("/console/v1", { ...halves, "x-csrf-token": "AAAA" }), 401);
  assert.equal(await wake("/v1", halves), 401);
  assert.equal(await wake("/console/v1", halves), 200);
  const policy =
    (await fetch(`${server.url}/console/`)).headers.get("content-security-policy") ?? "";
  assert.match(policy, /default-src 'none'; script-src 'self';/);

  await button(page, "Sign out").click();
  await page.getByLabel("API token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").waitFor();
  assert.deepEqual(await page.context().cookies(), []);
});
