// The API, through the console's session.

/** @import { Page } from "./types.js" */

const CSRF_KEY = "hibernal-csrf";
const TENANT_KEY = "hibernal-tenant";
/** How many calls one page of a list may take, when matches are rare and each gives few. */
const MOST_CALLS = 100;

export class Problem extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/**
 * Keeps the digits of a number that a double would round.
 * @param {string} text
 * @returns {any}
 */
export function parseExactly(text) {
  const json = /** @type {any} */ (JSON);
  /** @type {(name: string, value: unknown, context?: {source: string}) => unknown} */
  const revive = (_, value, context) => {
    const mayRound = typeof value === "number" && context && context.source.length > 15;
    return mayRound || value === Infinity ? json.rawJSON(context?.source) : value;
  };
  return json.parse(text, revive);
}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
async function request(url, options) {
  const tenant = sessionStorage.getItem(TENANT_KEY);
  const headers = {
    "x-csrf-token": localStorage.getItem(CSRF_KEY) ?? "",
    ...(tenant && { [TENANT_KEY]: tenant }),
    ...options.headers,
  };
  const response = await fetch(url, { ...options, headers }).catch((cause) => {
    throw options.signal?.aborted
      ? cause
      : new Problem("unreachable", "the server cannot be reached");
  });
  if (response.ok) return response;
  if (response.status === 401 && url !== "session" && isSignedIn()) forget();
  const problem = await response.json().catch(() => ({}));
  throw new Problem(problem.code, problem.detail ?? `the server answered ${response.status}`);
}

/**
 * A route's address, or a page's. Each part is encoded, and empty parameters are left out.
 * @param {string[]} path
 * @param {Record<string, string | number | null | undefined>} query
 */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return path.map(encodeURIComponent).join("/") + (given.length ? `?${search}` : "");
}

/**
 * @param {string} method
 * @param {string} route As `address` gives it.
 * @param {unknown} [body] A file is sent as it is, and anything else as JSON.
 * @returns {Promise<any>}
 */
export async function send(method, route, body) {
  const json = { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  const sent = body instanceof Blob ? { body } : json;
  const text = await (await request(`v1/${route}`, { method, ...sent })).text();
  return text ? parseExactly(text) : null;
}

/** @type {(...parts: Parameters<typeof address>) => Promise<any>} */
export const get = (path, query) => send("GET", address(path, query));

/**
 * One page of a list, from as many calls as it takes to fill.
 * @param {string[]} path
 * @param {Record<string, string | null | undefined>} query
 * @param {number} limit
 * @returns {Promise<Page<any>>}
 */
export async function list(path, query, limit) {
  /** @type {Page<any>} */
  const page = { items: [], next: query.cursor ?? null };
  for (let calls = 0; calls < MOST_CALLS; calls++) {
    const part = await get(path, {
      ...query,
      cursor: page.next,
      limit: Math.min(limit - page.items.length, 1000),
    });
    page.items.push(...part.items);
    page.next = part.next;
    if (!page.next || page.items.length >= limit) break;
  }
  return page;
}

/** @param {AbortSignal} signal */
export const updates = (signal) => request("v1/updates", { signal });

export const isSignedIn = () => localStorage.getItem(CSRF_KEY) !== null;

/** @param {string} token */
export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new Problem("unauthorized", "that is not a token");
  sessionStorage.removeItem(TENANT_KEY);
  const headers = { authorization: `Bearer ${token}` };
  localStorage.setItem(
    CSRF_KEY,
    await (await request("session", { method: "POST", headers })).text(),
  );
}

export async function signOut() {
  await request("session", { method: "DELETE" }).finally(forget);
}

/**
 * For the operator, in this tab.
 * @param {string} tenant
 */
export function actFor(tenant) {
  sessionStorage.setItem(TENANT_KEY, encodeURIComponent(tenant));
  location.hash = "";
  location.reload();
}

function forget() {
  sessionStorage.removeItem(TENANT_KEY);
  localStorage.removeItem(CSRF_KEY);
  location.reload();
}
