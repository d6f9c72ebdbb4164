// The row of buttons under the hand. Each keeps its element from one drawing to the next, and so keeps the focus.

import { $, fill, h, setAttribute } from "../dom.js";
import { chip } from "../words.js";

/** Each action has an id, words and a function `run`, without which it is greyed; perhaps a note, style and key. */
export function showActions(actions) {
  const row = $("#actions");
  const wanted = actions.filter(Boolean);
  for (const button of [...row.children]) if (!wanted.some(({ id }) => id === button.id)) button.remove();
  wanted.forEach(({ id, words, note, label, style, key, run }, index) => {
    const button = document.getElementById(id) ?? h("button", { id });
    if (row.children[index] !== button) row.insertBefore(button, row.children[index]);
    button.className = (run && style) || "";
    button.onclick = ({ detail }) => {
      // The second half of a double click must not knock or deal, where that button has taken the first one's place.
      if (run && !(style === "primary" && detail > 1)) run();
    };
    button.ariaDisabled = String(!run);
    setAttribute(button, "aria-label", label);
    setAttribute(button, "aria-keyshortcuts", key);
    fill(button, h("span", {}, words), note && h("small", {}, note));
  });
}

export function actionsFor(table) {
  const { state, replay, trouble } = table;
  if (replay) return replayActions(table);
  const retry = { id: "retry", words: "Try again", style: "primary", run: () => table.retry() };
  const deal = { id: "deal", words: "Next hand", style: "primary", key: "N", run: () => table.deal() };
  const review = { id: "review", words: "Review", key: "R", run: () => table.startReplay() };
  if (trouble || state.failure) return [retry];
  if (state.finished) return [review, rematch(table)];
  if (state.watched) return [table.over && review, ...watchActions(table)];
  if (table.over) return [review, deal];
  return table.shedding ? shedActions(table) : drawActions(table);
}

function playing(table, kind, action) {
  const move = table.choice(kind);
  return { id: kind, run: move && (() => table.play(move)), ...action };
}

function drawActions(table) {
  const top = table.state.scene.pile.at(-1);
  const other = ["pass", "dead"].find((kind) => table.choice(kind)) ?? "draw";
  return [
    playing(table, other, { words: { pass: "Pass", dead: "Declare dead", draw: "Draw" }[other], key: "D" }),
    playing(table, "take", { words: ["Take", table.choice("take") && [" ", chip(top)]], key: "T" }),
  ];
}

function shedActions(table) {
  const { picked, state } = table;
  const discard = table.discardOfPicked();
  const knocks = state.choices.filter((move) => move.kind === "knock" && (picked === null || move.card === picked));
  const [knock] = knocks.sort((one, other) => one.deadwood - other.deadwood);
  const gin = table.choice("gin");
  const shed = (move, action) => ({
    ...action,
    words: [action.words, move && [" ", chip(move.card)]],
    note: move && `leaves ${move.deadwood}`,
    run: move && (() => table.play(move)),
  });
  return [
    shed(discard, { id: "discard", words: "Discard" }),
    gin
      ? playing(table, "gin", { words: "Gin!", style: "primary", key: "G" })
      : shed(knock, { id: "knock", words: "Knock", style: "primary", key: "K" }),
  ];
}

function watchActions(table) {
  const words = table.running ? "Pause" : "Play";
  return [
    { id: "run", words, style: "primary", key: "P", run: () => table.toggleRunning() },
    { id: "step", words: table.over ? "Next hand" : "Step", key: "ArrowRight", run: () => table.step() },
  ];
}

function rematch(table) {
  const next = table.rungBeaten >= 0 ? table.rungs[table.rungBeaten + 1] : undefined;
  const run = () => table.openAnother(next ? { opponent: next.id } : {});
  const words = next ? "Next rival" : "Rematch";
  return { id: "rematch", words, note: next?.title, style: "primary", key: "N", run };
}

function replayActions(table) {
  const { replay } = table;
  const goTo = (frame) => frame !== undefined && frame in replay.frames && (() => table.showFrame(frame));
  return [
    { id: "back", words: "‹", label: "Previous move", key: "ArrowLeft", run: goTo(replay.at - 1) },
    { id: "forward", words: "›", label: "Next move", key: "ArrowRight", run: goTo(replay.at + 1) },
    !table.state.watched && { id: "difference", words: "Next difference", key: "D", run: goTo(replay.nextDifference) },
    { id: "done", words: "Done", style: "primary", key: "R", run: () => table.endReplay() },
  ];
}
