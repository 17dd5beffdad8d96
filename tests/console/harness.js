// A server and a browser, for the tests and the screenshots.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** @import { Page } from "playwright-core" */

export const root = resolve(import.meta.dirname, "../..");
export const binary = process.env.HIBERNAL_BIN ?? join(root, "target/debug/hibernal");
/** Only a hang takes this long. */
export const PATIENCE = 60_000;

/** Without a developer's own server or database. */
export const environment = {
  CARGO_TARGET_DIR: join(root, "target/guests"),
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^HIBERNAL_(?!CACHE)/.test(name)),
  ),
};

/** The path of the guest whose input is a list of operations. `tests/guests/script/README.md` has them. */
export function scriptGuest() {
  const folder = join(root, "tests/guests/script");
  return execFileSync(binary, ["build", folder], { env: environment, encoding: "utf8" }).trim();
}

/**
 * Runs a command until it says where it listens.
 * @param {string[]} args
 * @param {Record<string, string>} env
 */
export async function listening(args, env = {}) {
  const child = spawn(binary, [...args, "--listen", "127.0.0.1:0"], {
    env: { ...environment, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  let said = "";
  /** @type {string} */
  const url = await new Promise((found, failed) => {
    child.stderr.on("data", (chunk) => {
      said += chunk;
      const url = said.match(/listening on (http:[/\d.]+:\d+)\D/)?.[1];
      if (url) found(url);
    });
    exited.then(() => failed(new Error(said)));
  });
  const stop = async () => {
    child.kill();
    await exited;
  };
  return { url, stop };
}

export async function serve() {
  const data = mkdtempSync(join(tmpdir(), "hibernal-"));
  const compiled = join(root, "target/tmp/compiled");
  mkdirSync(compiled, { recursive: true });
  symlinkSync(compiled, join(data, "compiled"));
  const { url, stop } = await listening(["serve", "--data", data]);
  const token = readFileSync(join(data, "token"), "utf8").trim();

  /** @type {(method: string, route: string, body?: unknown) => Promise<any>} */
  const api = async (method, route, body) => {
    const response = await fetch(`${url}/v1/${route}`, {
      method,
      headers: { authorization: `Bearer ${token}` },
      body: body instanceof Buffer ? new Uint8Array(body) : JSON.stringify(body),
    });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${route}: ${text}`);
    return text && JSON.parse(text);
  };
  /** @type {(id: string, holds: (run: any) => boolean) => Promise<any>} */
  const until = async (id, holds) => {
    for (const start = Date.now(); ; await sleep(10)) {
      const run = await api("GET", `runs/${encodeURIComponent(id)}`);
      if (holds(run)) return run;
      assert.ok(Date.now() - start < PATIENCE, `gave up on ${JSON.stringify(run)}`);
    }
  };
  /** @type {(workflow: string, id: string, input: unknown, key?: string) => Promise<any>} Waits until it parks or ends. */
  const start = async (workflow, id, input, key) => {
    await api("POST", "runs", { workflow, id, input, key });
    return until(id, (run) => run.status !== "running");
  };
  const close = async () => {
    await stop();
    rmSync(data, { recursive: true });
  };
  return { url, data, token, api, until, start, close };
}

/** @typedef {Awaited<ReturnType<typeof serve>>} Server */

export function browse() {
  const onPath = () =>
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath(),
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/**
 * @param {Page} page
 * @param {Server} server
 */
export async function signIn(page, server, token = server.token) {
  await page.goto(server.url);
  await page.getByLabel("API token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Overview" }).waitFor();
}

/**
 * With CONSOLE_FROM_DISK set, an edit of the console shows without a new build.
 * @param {import("playwright-core").Browser} browser
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function newPage(browser, options = {}) {
  const page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(PATIENCE);
  if (process.env.CONSOLE_FROM_DISK) {
    await page.route(/\/console\/(?!v1\/).*\.(js|css|svg)$/, (route) =>
      route.fulfill({ path: join(root, "host/hibernal", new URL(route.request().url()).pathname) }),
    );
  }
  return page;
}
