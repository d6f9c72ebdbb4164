// Cards, moves and numbers in words. Card id = rank + 13 x suit.

import { isRed, rankOf, suitArt, suitOf } from "./art/cards.js";
import { h, spoken } from "./dom.js";

export const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
export const SUITS = ["spades", "hearts", "diamonds", "clubs"];
const RANK_NAMES = { A: "ace", J: "jack", Q: "queen", K: "king" };

export function cardName(card) {
  const rank = RANKS[rankOf(card)];
  return `${RANK_NAMES[rank] ?? rank} of ${SUITS[suitOf(card)]}`;
}

/** A card within a line of text. */
export function chip(card) {
  const shown = h("span", { "aria-hidden": true }, RANKS[rankOf(card)], suitArt(suitOf(card)));
  return h(isRed(card) ? "span.chip.red" : "span.chip", {}, shown, spoken(cardName(card)));
}

/** A move that was made, to follow a name. */
export function didWords({ kind, card }) {
  const shown = card === null ? "from the stock" : chip(card);
  return {
    pass: ["passed"],
    draw: ["drew ", shown],
    take: ["took ", shown],
    discard: ["discarded ", shown],
    knock: ["knocked with ", shown],
    gin: ["went gin, shedding ", shown],
    dead: ["declared the hand dead"],
  }[kind];
}

/** A move that could be made, to follow "would". */
export function doWords({ kind, card }) {
  const shown = card !== null && chip(card);
  return {
    pass: ["pass"],
    draw: ["draw from the stock"],
    take: ["take the discard"],
    discard: ["discard ", shown],
    knock: ["knock with ", shown],
    gin: ["go gin"],
    dead: ["declare the hand dead"],
  }[kind];
}

/** A chance, never rounded to a certainty. */
export function percent(chance) {
  if (chance < 0.005) return "<1%";
  return chance >= 0.995 ? ">99%" : `${Math.round(100 * chance)}%`;
}

export function signed(number, digits) {
  const size = Math.abs(number).toFixed(digits);
  return (Number(size) === 0 ? "" : number < 0 ? "−" : "+") + size;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** "You win" or "Gold wins". */
export const does = (player, verb) => `${player.title} ${verb}${player.id === "you" ? "" : "s"}`;
