// The line over the hand, which says what just happened and what is wanted. Screen readers follow it.

import { h, sentence, spoken } from "../dom.js";
import { didWords, does } from "../words.js";
import { summary } from "./showdown.js";

export function tablePrompt(table) {
  const { state, trouble } = table;
  const mover = state.players[state.scene.mover];
  if (trouble) return h("span.trouble", {}, sentence(trouble));
  if (state.failure) return h("span.trouble", {}, `${mover.title} made no move. ${state.failure}`);
  if (table.over) return spoken(summary(state));
  if (state.given_up_by !== null) return `${state.given_up_by ? "Your friend" : "You"} gave this game up.`;
  if (state.awaits_friend) return spoken("Waiting for your friend.");
  if (state.watched && state.thinking === null) return [lastTurn(state), h("b", {}, `${mover.title} to move.`)];
  if (mover.id !== "you") return h("span.thinking", {}, `${mover.title} is thinking`);
  return [lastTurn(state), h("b", {}, question(table))];
}

export function lastTurn({ log, players, scene }) {
  if (!log.length) return `${does(players[scene.dealer], "deal")}. `;
  const { seat } = log.at(-1);
  const turn = log.slice(log.findLastIndex((move) => move.seat !== seat) + 1);
  const moves = turn.map((move, index) => [index ? " and " : " ", didWords(move)]);
  return h("span", {}, players[seat].title, moves, ". ");
}

export function question(table) {
  const can = (kind) => table.choice(kind);
  if (can("gin")) return "You have gin!";
  if (can("knock")) return "Discard, or knock.";
  if (can("discard")) return "Pick a card to discard.";
  if (can("pass")) return "Take the upcard, or pass.";
  if (can("dead")) return can("take") ? "The stock is spent: take, or end the hand." : "The hand has run too long.";
  return can("take") ? "Draw, or take the discard." : "Draw from the stock.";
}
