// The row of buttons under the hand. Each keeps its element from one drawing to the next, and so keeps the focus.

import { $, h, refill, setAttribute } from "../dom.js";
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
    button.onclick = run || null;
    button.ariaDisabled = String(!run);
    setAttribute(button, "aria-label", label);
    setAttribute(button, "aria-keyshortcuts", key);
    refill(button, h("span", {}, words), note && h("small", {}, note));
  });
}

export function tableActions(table) {
  const { state, trouble, secondsThinking: seconds } = table;
  const review = { id: "review", words: "Review", key: "R", run: () => table.review() };
  const retry = { id: "retry", words: "Try again", style: "primary", run: () => table.retry() };
  if (trouble || state.failure) return [retry];
  if (state.finished) return [review, rematch(table)];
  if (state.given_up_by !== null) {
    const words = state.given_up_by ? "Your friend left" : "Carry on";
    const run = !state.given_up_by && (() => table.carryOn());
    return [table.over && review, { id: "resume", words, style: "primary", run }];
  }
  if (seconds !== null) {
    return [{ id: "stop", words: "Stop waiting", note: `${seconds} s so far`, run: () => table.stopWaiting() }];
  }
  if (state.watched) return [table.over && review, ...watchActions(table)];
  return table.over ? [review, nextHand(table)] : moveActions(table);
}

export const moveActions = (felt) => (felt.shedding ? shedActions(felt) : drawActions(felt));

function nextHand(table) {
  const [asked, friendAsked] = table.state.ready;
  const note = asked ? "waiting for your friend" : friendAsked && "your friend is ready";
  return { id: "deal", words: "Next hand", note, style: "primary", key: "N", run: !asked && (() => table.deal()) };
}

function playing(table, kind, action) {
  const move = table.choice(kind);
  return { id: kind, run: move && (() => table.play(move)), ...action };
}

function drawActions(table) {
  const top = table.scene.pile.at(-1);
  const other = ["pass", "dead"].find((kind) => table.choice(kind)) ?? "draw";
  return [
    playing(table, other, { words: { pass: "Pass", dead: "Declare dead", draw: "Draw" }[other], key: "D" }),
    playing(table, "take", { words: ["Take", table.choice("take") && [" ", chip(top)]], key: "T" }),
  ];
}

function shedActions(table) {
  const { picked, choices } = table;
  const discard = table.discardOfPicked();
  const knocks = choices.filter((move) => move.kind === "knock" && (picked === null || move.card === picked));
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
  const { winner, watched, players } = table.state;
  const beaten = winner === 0 && !watched ? table.rungs.findIndex(({ id }) => id === players[1].id) : -1;
  const next = beaten >= 0 ? table.rungs[beaten + 1] : undefined;
  const run = () => table.openAnother(next ? { opponent: next.id } : {});
  const words = next ? "Next rival" : "Rematch";
  const note = table.state.rematch_offered ? "a table is open" : next?.title;
  return { id: "rematch", words, note, style: "primary", key: "N", run };
}
