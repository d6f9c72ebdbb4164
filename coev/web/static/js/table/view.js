// Draws everything at a table from its present state.

import { $, refill } from "../dom.js";
import { actionsFor, showActions } from "./actions.js";
import { inMelds } from "./arrangement.js";
import { adviceBadges, showCoach } from "./coach.js";
import { showPlates } from "./plates.js";
import { promptFor } from "./prompt.js";
import { showLog, showSheet } from "./records.js";
import { showTimeline } from "./replay.js";
import { showShowdown } from "./showdown.js";
import { showTools } from "./tools.js";

export function drawTable(table, motion) {
  const hadFocus = document.activeElement;
  const scene = table.replay?.frame.scene ?? table.state.scene;
  $("#table").dataset.step = table.state.step;
  $("#felt").classList.toggle("settled", table.over && !table.replay);
  showPlates(table, scene);
  refill($("#prompt"), promptFor(table));
  showActions(actionsFor(table));
  showTools(table);
  showTimeline(table.replay, (frame) => table.showFrame(frame));
  showShowdown(table);
  showCoach(table);
  showSheet(table);
  showLog(table);
  const arrived = drawCards(table, motion);
  if (!hadFocus.checkVisibility() || hadFocus.matches("#pile-cards .card, .card:not(.mine)")) focusNextStep(table);
  return arrived;
}

export function drawCards(table, motion) {
  const { state, replay, advice, playable, picked, drag, dropped } = table;
  const scene = replay?.frame.scene ?? state.scene;
  const canShed = (card) => state.choices.some((move) => move.card === card || move.kind === "gin");
  return table.board.draw({
    scene,
    players: state.players,
    groups: playable ? table.arrangement.groups(scene.hands[0]) : inMelds(scene.hands[0]),
    barred: table.shedding && !canShed(scene.drawn) ? scene.drawn : null,
    badges: replay?.badges ?? (advice ? adviceBadges(advice) : []),
    playable,
    picked,
    drag,
    dropped,
  }, motion);
}

/** Puts the focus where the next key press is most likely wanted. */
export function focusNextStep(table) {
  const inPlay = table.playable && !table.trouble && !table.state.failure;
  const next = inPlay ? $(table.shedding ? ".card[tabindex='0']" : "#stock") : $("#forward") ?? $("#actions .primary");
  next?.focus({ preventScroll: true });
}
