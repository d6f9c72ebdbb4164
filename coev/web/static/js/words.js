// Cards, moves and numbers in words. Card id = rank + 13 x suit.

import { isRed, rankOf, suitArt, suitOf } from "./art/cards.js";
import { h, spoken } from "./dom.js";

export const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
export const SUITS = ["spades", "hearts", "diamonds", "clubs"];
export const GAMES = { "gin-standard": "Standard", "gin": "Benchmark" };
export const ENDINGS = { knock: "Knock", gin: "Gin", undercut: "Undercut", tie: "Tie", dead: "Dead hand" };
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

/** The server writes a card as its id in square brackets. */
export const withCards = (text) => text.split(/\[(\d+)\]/).map((part, at) => (at % 2 ? chip(Number(part)) : part));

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

/** What a move or a hand is worth: points, or where there are none, a chance of winning. */
export function amount(value, game, margin) {
  const size = [value, margin].filter((part) => part !== undefined).map((part) => part.toFixed(1)).join(" ± ");
  return game === "gin" ? `${size}%` : `${size} points`;
}

export function rulesWords({ game, target, bonuses, oklahoma }) {
  if (game === "gin") return "Benchmark rules";
  return [`Match to ${target}`, bonuses && "bonuses", oklahoma && "Oklahoma"].filter(Boolean).join(", ");
}

/** The rules of the hand on the table. */
export function goalWords({ rules, knock_limit: limit, stake }) {
  if (!rules.oklahoma) return rulesWords(rules);
  return `To ${rules.target} · ${limit ? `knock on ${limit}` : "gin only"}${stake > 1 ? " · double" : ""}`;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** "You win" or "Gold wins". */
export const does = (player, verb, other = `${verb}s`) => `${player.title} ${player.id === "you" ? verb : other}`;
