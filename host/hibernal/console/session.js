// Who is signed in. The API enforces roles; the console only leaves out what would be refused.

import { get } from "./api.js";
import { setZone } from "./format.js";

/** @typedef {"read" | "operate" | "deploy" | "admin" | "operator"} Right */

/** @type {import("./types.js").Me} */
export let me;

export async function loadSession() {
  me = await get(["me"]);
  setZone(me.zone);
}

/** @param {Right} right */
export const may = (right) => me.roles.includes(right);
