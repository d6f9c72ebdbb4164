// The badge that stands for each player.

import { h, svg } from "../dom.js";
import { SUIT_PATHS } from "./cards.js";

// By player: a hue, and a line drawing in a box of 24.
const EMBLEMS = {
  you: [160, `<circle cx="12" cy="8" r="3.8"/><path d="M4.5 20.5c.6-8 14.4-8 15 0"/>`],
  friend: [195, `<circle cx="9" cy="8.5" r="3.3"/>
    <path d="M2.5 20c.5-7 12.5-7 13 0M15 5.4a3.3 3.3 0 0 1 0 6.2M18 15.3c2 .8 3.3 2.4 3.5 4.7"/>`],
  beginner: [110, `<path d="M5 15l7-6 7 6"/>`],
  casual: [130, `<path d="M5 12l7-6 7 6M5 18l7-6 7 6"/>`],
  regular: [150, `<path d="M5 9.5l7-6 7 6M5 15l7-6 7 6M5 20.5l7-6 7 6"/>`],
  random: [95, `<rect x="4" y="4" width="16" height="16" rx="3.5"/>
    <path stroke-width="2.6" d="M8.5 8.5h0M12 12h0M15.5 15.5h0M15.5 8.5h0M8.5 15.5h0"/>`],
  gold: [44, `<circle cx="12" cy="15" r="5.8"/><path d="M9 10L5.5 3h4L12 8l2.5-5h4L15 10M12 13v4"/>`],
  champion: [22, `<path d="M7 4h10v5.5a5 5 0 0 1-10 0ZM7 6H3.5c0 4 1.5 5 3.8 5.4M17 6h3.5c0 4-1.5 5-3.8 5.4
    M12 14.5V20M8 20h8"/>`],
  tactician: [205, `<path d="M12 3l7.5 2.5v6c0 4.5-3 7.5-7.5 9.5-4.5-2-7.5-5-7.5-9.5v-6Z
    M8.5 11.5l3.5-3 3.5 3M8.5 15.5l3.5-3 3.5 3"/>`],
  ace: [172, `<path transform="translate(12 12) scale(.85)" stroke-width="2" d="${SUIT_PATHS[0]}"/>`],
  mastermind: [265, `<circle cx="12" cy="5" r="2.2"/><circle cx="4.5" cy="18.5" r="2"/>
    <circle cx="12" cy="18.5" r="2"/><circle cx="19.5" cy="18.5" r="2"/>
    <path d="M12 7.2v9.3M4.5 16.5V12h15v4.5"/>`],
  oracle: [352, `<path d="M2 12c5-8.5 15-8.5 20 0-5 8.5-15 8.5-20 0Z"/><circle cx="12" cy="12" r="3"/>`],
};
const GUEST = [225, `<rect x="4.5" y="8" width="15" height="11.5" rx="3"/>
  <path d="M12 8V4.5M9.2 12.5v2M14.8 12.5v2M2 12.5v3M22 12.5v3"/>`];

export function emblem(id) {
  const [hue, drawing] = EMBLEMS[id] ?? GUEST;
  return h("span.emblem", { "--hue": hue }, svg("0 0 24 24", drawing));
}
