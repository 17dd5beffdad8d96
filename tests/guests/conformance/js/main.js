// See ../README.md for each case's input and output.

import * as hibernal from "hibernal";
import * as server from "./server.js";

const { pause, signal } = hibernal;

export async function run(input) {
  const length = input.pause;
  switch (input.case) {
    case "scenario":
      return scenario(input.url, length);
    case "fail":
      await pause(length);
      console.log("failing");
      return outer(input.retryable);
    case "concurrent":
      return concurrent(length);
    case "api":
      return api();
    case "server":
      return server.parent(input.workflow);
    case "server-child":
      return server.child();
    case "cancelled":
      return server.cancelled();
    case "handover":
      await pause(length);
      console.log("handing over");
      return hibernal.run.handover({ case: "handed-over", count: 7 });
    case "handed-over":
      return { handed_over: hibernal.run.input().count };
    case "parks":
      for (let park = 0; park < input.count; park++) pause(length).waitSync();
      return { parks: input.count };
    case "growing":
      return growing(input.text);
    default:
      throw new Error(`no such case: ${input.case}`);
  }
}

// It blocks, so that the engine's own frames are on the stack at the park.
function recurse(depth, length) {
  if (depth === 0) return 0;
  const below = recurse(depth - 1, length);
  pause(length).waitSync();
  return depth + below;
}

async function* squares(length) {
  for (const n of [1, 2, 3]) {
    await pause(length);
    yield n * n;
  }
}

async function scenario(url, length) {
  // The body stays unread across every pause.
  const got = await fetch(url);
  console.log(`get ${got.status}`);
  let total = 0;
  let cleanups = 0;
  for (const lap of [1, 2, 3]) {
    await pause(length);
    total += lap;
    console.log(`loop ${lap}`);
  }
  const below = recurse(3, length);
  total += below;
  console.log(`recursion ${below}`);
  for await (const square of squares(length)) {
    total += square;
    console.log(`generator ${square}`);
  }
  try {
    try {
      console.log("try");
      pause(length).waitSync();
      throw new Error("boom");
    } finally {
      cleanups++;
      console.log("cleanup");
    }
  } catch (caught) {
    await pause(length);
    console.log(`caught ${caught.message}`);
  }
  const posted = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ total }),
  });
  console.log(`post ${posted.status}`);
  return { get: await got.text(), post: await posted.text(), total, cleanups };
}

// Memory grows between calls to the host, and within them.
function growing(text) {
  const kept = [];
  for (let megabytes = 1; megabytes <= 4; megabytes++) {
    kept.push(new Uint8Array(megabytes << 21));
    const fallback = text.repeat(megabytes << 16);
    const { data } = signal("never").timeout(1).continueOnTimeout(fallback).waitSync();
    if (data !== fallback) throw new Error(`${megabytes} came back changed`);
  }
  return text.repeat(1 << 17);
}

function outer(retryable) {
  middle(retryable);
}

function middle(retryable) {
  inner(retryable);
}

function inner(retryable) {
  if (retryable) throw new hibernal.Failure("the order is lost", { retryable });
  throw new RangeError("the order is lost");
}

async function concurrent(length) {
  const race = await Promise.race([
    signal("go").then(() => "signal"),
    pause(length).then(() => "pause"),
  ]);
  console.log(`race ${race}`);

  const order = [];
  const sleeper = async (units) => {
    await (units === 1 ? new Promise((wake) => setTimeout(wake, 300)) : pause(300 * units));
    console.log(`woke ${units}`);
    order.push(units);
  };
  await Promise.all([3, 1, 2].map(sleeper));

  console.log("waiting");
  const [signalled] = await Promise.all([signal("go"), pause(length)]);
  return { race, order, payload: signalled.data };
}

async function wasDue(condition) {
  const { target, resumedAt, waitedMs } = await condition;
  return target <= resumedAt && waitedMs >= 10;
}

async function errorCode(attempt) {
  try {
    await attempt();
  } catch (error) {
    return error.code;
  }
}

async function api() {
  hibernal.run.log("info", "api");
  hibernal.run.checkpoint();
  hibernal.run.setDeadline("30d");
  const key = hibernal.run.idempotencyKey;
  const pauses = [
    await wasDue(pause(10)),
    await wasDue(hibernal.pauseAmount(0.01, "seconds")),
    await wasDue(hibernal.pauseRandom("10ms", "20ms")),
  ];
  const moves = { zone: "Europe/Paris", modifiers: "+1h", tzOffset: 60 };
  const { target } = await hibernal.until("2020-01-01 00:00", moves);
  const morning = hibernal.atTime("09:00", { zone: "UTC", businessDay: true });
  const soon = new Date(Date.now() + 300);
  const late = await signal("never").timeoutAt(soon).continueOnTimeout(7);
  const [first, again, other] = ["a", "a", "b"].map((name) => key(name));
  return {
    id: hibernal.run.id(),
    input: hibernal.run.input().case,
    keys: first === again && first !== other,
    pauses,
    until: target.getTime(),
    at_time: await errorCode(() => morning.timeout("10ms")),
    default: late.timedOut ? late.data : null,
    any: (await hibernal.any([signal("never"), pause("10ms")], "1h")).met,
    all: (await hibernal.all([pause("20ms"), pause("10ms")], "1h")).met,
    refused: await errorCode(() => pause("soon")),
  };
}
