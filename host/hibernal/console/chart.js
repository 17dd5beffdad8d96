// Stacked bars, as plain boxes, so that their text keeps its size at any width.

import { h, styled } from "./dom.js";
import { count } from "./format.js";

/**
 * @typedef {object} Bar
 * @property {string} tick What the axis says under it.
 * @property {string} title
 * @property {[string, number][]} parts Each a name, which is also its class, and a size.
 * @property {boolean} [orMore]
 */

const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** The next round number that can be halved. */
function ceiling(/** @type {number} */ most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return Math.max(2, ([1, 2, 4, 6, 8, 10].find((step) => step * unit >= most) ?? 10) * unit);
}

/**
 * The arrow keys read the bars one at a time.
 * @param {string} label
 * @param {Bar[]} bars
 */
export function barChart(label, bars) {
  const total = (/** @type {Bar} */ bar) => bar.parts.reduce((sum, [, size]) => sum + size, 0);
  const top = ceiling(Math.max(...bars.map(total)));
  const readout = h("p", { class: "readout", "aria-live": "polite" });
  const every = Math.ceil(bars.length / 5);
  let at = -1;
  const point = (/** @type {number} */ index) => {
    columns[at]?.classList.remove("pointed");
    at = index;
    columns[at]?.classList.add("pointed");
    const bar = bars[at];
    const sizes = bar?.parts.map(
      ([name, size]) => `${count(size)}${bar.orMore ? " or more" : ""} ${name}`,
    );
    readout.textContent = bar ? `${bar.title}: ${sizes.join(", ") || "none"}` : "";
  };
  const columns = bars.map((bar, index) =>
    h(
      "div",
      { class: "column", pointerenter: () => point(index) },
      bar.parts.map(([name, size]) => styled(h("i", name), { height: `${(100 * size) / top}%` })),
      index % every === 1 && h("span", "", bar.tick),
    ),
  );
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) point((Math.max(at, -step === 1 ? 0 : -1) + step + bars.length) % bars.length);
  };
  const rest = () => point(-1);
  return h(
    "div",
    "chart",
    h(
      "div",
      "scale",
      [top, top / 2, 0].map((value) => h("span", "", compact.format(value))),
    ),
    h(
      "div",
      {
        class: "plot",
        tabindex: 0,
        role: "img",
        "aria-label": label,
        keydown,
        blur: rest,
        pointerleave: rest,
      },
      columns,
    ),
    readout,
  );
}
