// Saves every page at desktop and phone width, light and dark, empty and full, and fails if one scrolls sideways.
// Usage: node tests/console/screenshots.js DIR [PATTERN]

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { browse, newPage, scriptGuest, serve, signIn } from "./harness.js";

const [folder, pattern = ""] = process.argv.slice(2);
const SIZES = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 780 } };

const INVOICE = `name: invoice
key: input.number
trigger: {webhook: {}, schedule: [{cron: "0 9 1 1 *"}]}
asks: {http: [api.example.com]}
steps:
  - wait: "{{ input.after }}"
  - name: Await the payment
    wait: {event: paid, timeout: 14d}
    then: [{log: Thank you}]
    on_timeout:
      - wait: {at_time: 9am, business_day: true}
      - log: Please pay
  - status: closed
`;

/** @param {import("./harness.js").Server} server */
async function fill({ api, start, until }) {
  await api("PUT", "tenant", { zone: "Europe/Berlin" });
  await api("PUT", "secrets/stripe-key", { value: "hush" });
  await api("POST", "tokens", { name: "assistant", roles: ["read"], expires_in: "90d" });
  await api("PUT", "workflows/orders?allow_http=api.example.com", readFileSync(scriptGuest()));
  await api("PUT", "workflows/invoice", Buffer.from(INVOICE));
  for (let number = 1; number <= 40; number++) {
    await start("invoice", `invoice-${number}`, {
      number,
      after: number % 4 ? `${(number * number) % 23}h` : "0s",
    });
  }
  const order = [
    { log: "Reserved 3 items" },
    { start: "orders", input: [] },
    { pause: "1500ms" },
    { signal: "packed" },
    { log: "Packed, 2.4 kg" },
    { status: "awaiting payment" },
    { pause: "1s" },
    { event: "paid", fields: { amount: "number" }, timeout: "3d" },
  ];
  await start("orders", "order-1042", order, "1042");
  await sleep(4000);
  await api("POST", "runs/order-1042/signals", { name: "packed" });
  await until("order-1042", (run) => run.waiting_for[0]?.kind === "event");
  await api("POST", "events", { name: "paid", key: "1042", data: { amount: "12,50" } });
  await start("orders", "order-1043", [{ pause: "10ms" }, { trap: null }], "1043");
  await start("orders", "order-1044", [], "1044");
  const ask = (/** @type {string} */ approver) => ({
    mint: "refund",
    approver,
    title: "Refund €240 for order 1045?",
  });
  await start(
    "orders",
    "order-1045",
    [ask("ada"), ask("bo"), { resume: "refund", timeout: "2d" }],
    "1045",
  );
  const fields = {
    email: "email",
    day: "date",
    size: "choice",
    gift: "boolean?",
    notes: "long-text?",
  };
  await start(
    "orders",
    "order-1046",
    [{ mint: "delivery", title: "Delivery details", fields }, { resume: "delivery" }],
    "1046",
  );
  await start("orders", "order-1047", [{ until: "tomorrow 9am" }], "1047");
}

/** Each shot's name, its page, and the button that opens its dialog. */
const EMPTY = [
  ["overview", ""],
  ...["runs", "workflows", "inbox", "settings/secrets"].map((path) => [path, path]),
];
const FULL = [
  ...EMPTY,
  ...[
    "runs/order-1042",
    "runs/order-1043",
    "runs/invoice-4",
    "workflows/invoice",
    "workflows/orders",
    "settings",
  ].map((path) => [path, path]),
  ...["tokens", "grants", "audit", "tenants"].map((name) => [
    `settings/${name}`,
    `settings/${name}`,
  ]),
  ["preview", "workflows/invoice", "If waits time out"],
  ["cancel", "runs", "Cancel all"],
  ["approve", "inbox", "Decide"],
  ["form", "inbox", "Fill in"],
  ["upload", "workflows", "Upload"],
  ["token", "settings/tokens", "New token"],
];

const [server, browser] = await Promise.all([serve(), browse()]);

/**
 * @param {string} state
 * @param {string[][]} shots
 */
async function shoot(state, shots) {
  for (const [size, viewport] of Object.entries(SIZES)) {
    const page = await newPage(browser, { viewport });
    page.on("pageerror", assert.fail);
    const save = async (/** @type {string} */ name, fullPage = true) => {
      for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
        const file = `${size}-${colorScheme}-${state}-${name.replace("/", "-")}.png`;
        if (!new RegExp(pattern).test(file)) continue;
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: join(folder, file), fullPage });
      }
      assert.ok(
        await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
        `${name} is too wide`,
      );
    };
    await page.goto(server.url);
    if (state === "empty") await save("sign-in");
    await signIn(page, server);
    for (const [name, path, opener] of shots) {
      await page.goto(`${server.url}/console/#/${path}`);
      await page.reload();
      await page.locator("h1").waitFor();
      if (opener) await page.getByRole("button", { name: opener }).click();
      const isDialog = opener && name !== "preview";
      if (isDialog) await page.getByRole("dialog").waitFor();
      await save(name, !isDialog && name !== "runs");
    }
    await page.context().close();
  }
}

try {
  await shoot("empty", EMPTY);
  await fill(server);
  await shoot("full", FULL);
} finally {
  await Promise.all([browser.close(), server.close()]);
}
