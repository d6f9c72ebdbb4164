// A line through evenly spaced values, with dots. It fills its holder, and its words keep their size.

import { h, svg } from "./dom.js";

/**
 * `axis` is the lowest and highest value, and `write` words one. A dot has a place `at` in the line, a value and a
 * tone. `onpick` is given the place nearest to a tap.
 */
export function graph({ line, dots, axis: [low, high], write, label, onpick }) {
  const x = (at) => (line.length > 1 ? (100 * at) / (line.length - 1) : 50);
  const y = (value) => (100 * (high - value)) / (high - low);
  const points = line.map((value, at) => `${x(at)},${y(value)}`).join(" ");
  const drawing = svg("0 0 100 100", `<polygon points="${x(0)},${y(0)} ${points} ${x(line.length - 1)},${y(0)}"/>
    <path d="M0 ${y(0)}H100"/><polyline points="${points}"/>`);
  drawing.setAttribute("preserveAspectRatio", "none");

  function onclick({ currentTarget, clientX }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    onpick(Math.round(Math.min(1, Math.max(0, (clientX - left) / width)) * (line.length - 1)));
  }

  return h("div.graph", { role: "img", "aria-label": label },
    [...new Set([high, 0, low])].map((value) => h("small", { "--y": `${y(value)}%` }, write(value))),
    h("div.plot", { onclick }, drawing,
      dots.map(({ at, value, tone }) => h(`i.${tone}`, { "--x": `${x(at)}%`, "--y": `${y(value)}%` }))));
}

/** A round number that is at least as large as every one of `values`. */
export const ceiling = (values) => 10 * Math.ceil(Math.max(1, ...values.map(Math.abs)) / 10);
