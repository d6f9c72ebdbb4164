// The coach's panel: the moves that ace prefers, and its belief about the rival's cards.

import { suitArt } from "../art/cards.js";
import { $, fill, h, refill, spoken } from "../dom.js";
import { save, saved } from "../saved.js";
import { doWords, percent, RANKS, SUITS } from "../words.js";

const MOST_MOVES = 3;

const leading = (advice) => advice.moves.slice(0, MOST_MOVES);

export function adviceBadges(advice) {
  return leading(advice)
    .filter((move, index) => !index || move.chance >= 0.05)
    .map((move, index) => ({ move, after: ` ${percent(move.chance)}`, tone: index ? "other" : "fine" }));
}

export function followCoach(table, signal) {
  $("#always-coach").checked = saved.alwaysCoach;
  $("#always-coach").addEventListener("change", ({ target: { checked } }) => {
    save({ alwaysCoach: checked });
    if (checked) table.askCoach();
  }, { signal });
  for (const button of [$("#hint"), $("[data-drawer=coach]")]) {
    button.addEventListener("click", () => button.ariaExpanded === "true" || table.askCoach(), { signal });
  }
}

export function showCoach({ state, advice, over, forTwo }) {
  $("#coach").hidden = $("[data-drawer=coach]").hidden = state.watched || forTwo;
  $("#hint").ariaDisabled = String(!state.choices.length);
  fill($("#belief"), advice && beliefGrid(advice));
  const idle = over
    ? "Review the hand to see what each of your moves cost, and why."
    : "Ace sees only what you see. On your turn, ask what it would play and what it thinks your rival holds.";
  refill($("#advice"), advice
    ? [h("p", {}, "How often Ace would play it"), h("ol", {}, leading(advice).map(moveRow))]
    : h("p", {}, idle));
}

function moveRow(move) {
  return h("li", { "--chance": `${100 * move.chance}%` },
    h("span", {}, doWords(move)), " ", h("b", {}, percent(move.chance)));
}

function beliefGrid({ belief, held, discarded, taken }) {
  function cell(card) {
    if (held.includes(card)) return h("td.yours", {}, spoken("yours"));
    if (discarded.includes(card)) return h("td.gone", {}, spoken("discarded"));
    if (taken.includes(card)) return h("td.taken", {}, spoken("seen taken"));
    const shade = { "--chance": belief[card], class: belief[card] > 0.6 ? "likely" : null };
    return h("td", shade, String(Math.min(99, Math.round(100 * belief[card]))));
  }

  const suitRow = (name, suit) =>
    h("tr", {}, h(`th.${name}`, { scope: "row" }, suitArt(suit), spoken(name)),
      RANKS.map((_, rank) => cell(13 * suit + rank)));
  return [
    h("table", {},
      h("caption", {}, "% chance that your rival holds it"),
      h("tr", {}, h("th", {}, spoken("Suit")), RANKS.map((rank) => h("th", { scope: "col" }, rank))),
      SUITS.map(suitRow)),
    h("p.legend", { "aria-hidden": true },
      h("i.yours"), "yours", h("i.gone"), "discarded", h("i.taken"), "seen taken"),
  ];
}
