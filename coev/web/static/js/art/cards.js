// The deck, drawn in a box of 100 x 140. The ranks are strokes, so that cards look alike whatever fonts there are.

import { svg } from "../dom.js";
import { courtFigure } from "./courts.js";

export const rankOf = (card) => card % 13;
export const suitOf = (card) => Math.floor(card / 13);
export const isRed = (card) => [1, 2].includes(suitOf(card));

const oval = (x, y, rx, ry = rx) => `M${x - rx} ${y}a${rx} ${ry} 0 1 1 ${2 * rx} 0a${rx} ${ry} 0 1 1 ${-2 * rx} 0Z`;

// Each is about 20 across, around the origin.
export const SUIT_PATHS = [
  `M0-10.5C3-6 9.5-2.5 9.5 2.2C9.5 7.4 3.2 8.2 1 4.4C1.2 7.4 2 9 3.8 10.3H-3.8C-2 9-1.2 7.4-1 4.4
   C-3.2 8.2-9.5 7.4-9.5 2.2C-9.5-2.5-3-6 0-10.5Z`,
  "M0 10C-3 5.5-9.8 1.5-9.8-4C-9.8-10.5-2-11.5 0-5C2-11.5 9.8-10.5 9.8-4C9.8 1.5 3 5.5 0 10Z",
  "M0-10.8Q3.7-4.7 8.4 0Q3.7 4.7 0 10.8Q-3.7 4.7-8.4 0Q-3.7-4.7 0-10.8Z",
  `${oval(0, -5.7, 4.6)}${oval(-5.5, 2.2, 4.6)}${oval(5.5, 2.2, 4.6)}${oval(0, 0, 2.6)}
   M.9 1C.9 6.5 1.8 9 3.8 10.3H-3.8C-1.8 9-.9 6.5-.9 1Z`,
];

// Each is 12 x 18.
const RANK_PATHS = [
  "M0 18L6 0L12 18M2.2 12.6H9.8",
  "M1 4.5C1-1.5 11-1.5 11 4.8C11 9.5 1 12 1 18H11.5",
  "M1.2 0H10.6L5 7C13 6.5 13 18 5.6 18C3.2 18 1.5 17 .7 15.2",
  "M9 18V0L0 12.8H12.4",
  "M10.5 0H2.4L1.6 7.8C5 5.2 11.3 6.4 11.3 12C11.3 19 3 19.6 .8 15.4",
  `M8.6 0C4 1.5 .7 6.5 .7 12.6${oval(6, 12.6, 5.3, 5.4)}`,
  "M.6 0H11.4L4.4 18",
  `${oval(6, 4.1, 4.4, 4.1)}${oval(6, 13.1, 5.3, 4.9)}`,
  `M3.4 18C8 16.5 11.3 11.5 11.3 5.4${oval(6, 5.4, 5.3, 5.4)}`,
  "M-2.4 1.8L-.2 0V18M5 4.4a4.2 4.4 0 0 1 8.4 0v9.2a4.2 4.4 0 0 1-8.4 0Z",
  "M5.5 0H10V13C10 19.6 1 19.6 1 13.4",
  "M.6 5.4a5.4 5.4 0 0 1 10.8 0v7.2a5.4 5.4 0 0 1-10.8 0ZM6.6 13L12.4 19",
  "M1.2 0V18M11.2 0L1.2 11M5 7L11.6 18",
];

const pair = (y) => [[37, y], [63, y]];
// For two to ten: the pips of the upper half, which the lower half mirrors, and those that stand alone.
const PIPS = [
  [[[50, 32]], []],
  [[[50, 32]], [[50, 70]]],
  [pair(32), []],
  [pair(32), [[50, 70]]],
  [pair(32), pair(70)],
  [pair(28), [...pair(70), [50, 49]]],
  [[...pair(28), [50, 49]], pair(70)],
  [[...pair(22), ...pair(52)], [[50, 70]]],
  [[...pair(21), ...pair(57), [50, 39]], []],
];

const bothWays = (half) => `${half}<g transform="rotate(180 50 70)">${half}</g>`;

function face(card) {
  const rank = rankOf(card);
  const pip = (x, y, size, fill = "currentColor") =>
    `<path fill="${fill}" transform="translate(${x} ${y}) scale(${size})" d="${SUIT_PATHS[suitOf(card)]}"/>`;
  const index = `<path fill="none" stroke="currentColor" stroke-width="2.9" stroke-linecap="round"
    stroke-linejoin="round" transform="translate(8.4 9.5) scale(1.1)" d="${RANK_PATHS[rank]}"/>${pip(15, 43.5, 0.82)}`;
  if (rank === 0) return bothWays(index) + pip(50, 70, 2.3);
  if (rank > 9) return bothWays(index + courtFigure(rank, isRed(card)) + pip(63.5, 62.5, 0.42, "#fdf6e3"));
  const [mirrored, alone] = PIPS[rank - 1].map((spots) => spots.map((spot) => pip(...spot, rank > 5 ? 0.8 : 0.92)));
  return bothWays(index + mirrored.join("")) + alone.join("");
}

function back() {
  let lattice = "";
  for (let row = 0; row < 10; row++) {
    for (let column = 0; column < 6; column++) lattice += `M${20 + 12 * column} ${10 + 12 * row}l6 6-6 6-6-6Z`;
  }
  return `<rect x="5" y="5" width="90" height="130" rx="5" fill="#7d1f2b"/>
    <g fill="none" stroke="#e7bd68"><path d="${lattice}" stroke-width=".7" opacity=".5"/>
    <rect x="9.5" y="9.5" width="81" height="121" rx="2.5"/>
    <path d="M50 42L73 70L50 98L27 70Z" fill="#7d1f2b" stroke-width="1.5"/></g>
    <path d="M50 54Q52 68 63 70Q52 72 50 86Q48 72 37 70Q48 68 50 54Z" fill="#e7bd68"/>`;
}

/** A card's face, or for null its back. */
export function cardArt(card) {
  const art = svg("0 0 100 140", card === null ? back() : face(card));
  art.classList.add("art", card !== null && isRed(card) ? "red" : "black");
  return art;
}

export const suitArt = (suit) => svg("-11 -11 22 22", `<path fill="currentColor" d="${SUIT_PATHS[suit]}"/>`);
