// Times, lengths and sizes, for people. Times are shown in the tenant's zone.

import { h } from "./dom.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

let timeZone = "UTC";

/** @param {string} zone One that the browser does not know leaves times in UTC. */
export function setZone(zone) {
  try {
    new Intl.DateTimeFormat("en", { timeZone: zone });
    timeZone = zone;
  } catch {
    timeZone = "UTC";
  }
}

export const zone = () => timeZone;

/** @satisfies {Record<string, Intl.DateTimeFormatOptions>} */
const STYLES = {
  clock: { hour: "2-digit", minute: "2-digit" },
  day: { day: "numeric", month: "short" },
  date: { day: "numeric", month: "numeric", year: "numeric" },
  short: { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" },
  exact: {
    day: "numeric",
    month: "short",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    fractionalSecondDigits: 3,
  },
  full: {
    weekday: "short",
    day: "numeric",
    month: "short",
    year: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    timeZoneName: "short",
  },
};

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/**
 * @param {string | number} time
 * @param {keyof typeof STYLES} style
 */
export function when(time, style) {
  const format =
    formats.get(style + timeZone) ??
    new Intl.DateTimeFormat("en-GB", { ...STYLES[style], timeZone, hourCycle: "h23" });
  formats.set(style + timeZone, format);
  return format.format(new Date(time));
}

/**
 * As in `2d 3h`.
 * @param {number} millis
 * @param {number} parts How many units, at the most.
 */
export function length(millis, parts = 2) {
  if (millis < 1000) return `${Math.round(millis)} ms`;
  const amounts = [
    millis / DAY,
    (millis / HOUR) % 24,
    (millis / MINUTE) % 60,
    (millis / 1000) % 60,
  ];
  const first = amounts.findIndex((amount) => amount >= 1);
  return amounts
    .map((amount, unit) => `${Math.floor(amount)}${"dhms"[unit]}`)
    .slice(first, first + parts)
    .join(" ");
}

/** @param {HTMLTimeElement} element */
function tick(element) {
  const ahead = Date.parse(element.dateTime) - Date.now();
  const text = length(Math.abs(ahead), Number(element.dataset.parts));
  const now = Math.abs(ahead) < 1000 ? "now" : ahead > 0 ? `in ${text}` : `${text} ago`;
  if (element.textContent !== now) element.textContent = now;
}

/**
 * A time as its distance from now, which keeps counting.
 * @param {string} time
 */
export function relative(time, parts = 1) {
  const element = h("time", { datetime: time, title: when(time, "full"), "data-parts": parts });
  tick(element);
  return element;
}

setInterval(() => {
  for (const element of document.querySelectorAll("time")) tick(element);
}, 1000);

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/**
 * @param {number} number
 * @param {string} noun
 */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} size */
export function bytes(size) {
  if (size < 1024) return `${size} B`;
  return size < 2 ** 20 ? `${(size / 1024).toFixed(1)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`;
}

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
