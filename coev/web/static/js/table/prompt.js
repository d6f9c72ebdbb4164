// The line over the hand, which says what just happened and what is wanted. Screen readers follow it.

import { h, spoken } from "../dom.js";
import { didWords, does, doWords, percent } from "../words.js";
import { summary } from "./showdown.js";

const made = (move) => [didWords(move), move.fallback && " (a fallback move)"];

export function promptFor(table) {
  const { state, replay, trouble } = table;
  const mover = state.players[state.scene.mover];
  if (replay) return replayPrompt(state, replay);
  if (trouble) return h("span.trouble", {}, trouble);
  if (state.failure) return h("span.trouble", {}, `${mover.title} could not move. ${state.failure}`);
  if (table.over) return spoken(summary(state));
  if (state.watched) return [lastTurn(state), h("b", {}, `${mover.title} to move.`)];
  if (mover.id !== "you") return h("span.thinking", {}, `${mover.title} is thinking`);
  return [lastTurn(state), h("b", {}, question(table))];
}

function lastTurn({ log, players, scene }) {
  if (!log.length) return `${does(players[scene.dealer], "deal")}. `;
  const { seat } = log.at(-1);
  const turn = log.slice(log.findLastIndex((move) => move.seat !== seat) + 1);
  const moves = turn.map((move, index) => [index ? " and " : " ", made(move)]);
  return h("span", {}, players[seat].title, moves, ". ");
}

function question(table) {
  const can = (kind) => table.choice(kind);
  if (can("gin")) return "You have gin!";
  if (can("knock")) return "Discard, or knock.";
  if (can("discard")) return "Pick a card to discard.";
  if (can("pass")) return "Take the upcard, or pass.";
  if (can("dead")) return can("take") ? "The stock is spent: take, or end the hand." : "The hand has run too long.";
  return can("take") ? "Draw, or take the discard." : "Draw from the stock.";
}

function replayPrompt({ log, players, watched }, replay) {
  const move = log[replay.at];
  if (!move) return ["The end of the hand. ", !watched && h("b", {}, replay.tally)];
  const { verdict } = replay.frame;
  const did = h("span", {}, players[move.seat].title, " ", made(move), ". ");
  if (!verdict) return [did, move.reasoning && h("q", {}, move.reasoning)];
  if (!verdict.differs) return [did, h("b.agrees", {}, `Ace agrees (${percent(verdict.best.chance)}).`)];
  const odds = ` (${percent(verdict.best.chance)}, yours ${percent(verdict.yours.chance)}).`;
  return [did, h("b.differs", {}, "Ace would ", doWords(verdict.best), odds)];
}
