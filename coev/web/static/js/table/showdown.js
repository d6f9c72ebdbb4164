// The result of a hand, with the arithmetic of its score. Every figure is the server's.

import { $, changed, fill, h } from "../dom.js";
import { chip, counted, does, signed } from "../words.js";

export function headline({ players }, { ending, winner, points }, withPoints = false) {
  if (winner === null) return "Nobody scores";
  const words = ending === "gin" ? does(players[winner], "go gin", "goes gin") : does(players[winner], ending);
  return withPoints && points ? [words, " ", h("span.points", {}, `+${points}`)] : words;
}

/** Why the hand ended so, where the headline does not say. */
function cause({ players, scene }, { ending, knocker }) {
  if (ending === "dead") {
    return `A dead hand: ${scene.stock > 2 ? "it ran too long" : "the stock was down to two cards"}, with no knock.`;
  }
  if (ending !== "undercut") return null;
  const [knocked, defended] = [knocker, 1 - knocker].map((seat) => scene.hands[seat]);
  const laidOff = defended.laid_off.length ? " after laying off" : "";
  const defender = players[1 - knocker].title.replace(/^You(?=$|r friend$)/, "you");
  const had = defended.deadwood < knocked.deadwood ? `only ${defended.deadwood}` : "the same";
  return `${players[knocker].title} knocked on ${knocked.deadwood}, but ${defender} had ${had}${laidOff}.`;
}

function matchLine({ players, scores, winner, match_to: target }) {
  if (winner !== null) return `${does(players[winner], "win")} the match, ${scores[winner]} to ${scores[1 - winner]}`;
  return target ? "The match has run too long, and is drawn" : "This table has dealt its last hand";
}

/** The result in one breath, for screen readers. */
export function summary(state) {
  const result = state.sheet.at(-1);
  const points = result.points && counted(result.points, "point");
  const parts = [headline(state, result), points, state.finished && matchLine(state), cause(state, result)];
  return parts.filter(Boolean).join(". ");
}

export function showShowdown(table) {
  const { state } = table;
  const panel = $("#showdown");
  panel.hidden = !table.over;
  if (!changed(panel, table, table.over, state.hand_number) || panel.hidden) return;

  const result = state.sheet.at(-1);
  const victor = state.finished ? state.winner : result.winner;
  panel.className = victor === null ? "even" : victor === 0 || state.watched ? "won" : "lost";
  fill(panel,
    state.finished && h("p.match", {}, matchLine(state), bonusLine(state)),
    h("h2", {}, headline(state, result, true)),
    cause(state, result) && h("p.cause", {}, cause(state, result)),
    h("table", {}, h("tbody", {}, [1, 0].map((seat) => deadwoodRow(state, result, seat)), scoreRow(state, result))),
    h("footer", {},
      h("span", {}, "Seed ", h("span.seed", {}, result.seed)),
      !table.forTwo && h("button.link", { onclick: () => table.openAnother({ seed: result.seed }) }, "Replay deal")));
}

function deadwoodRow({ players, scene, match_to: target }, { returns }, seat) {
  const { values, deadwood, laid_off: laidOff } = scene.hands[seat];
  return h("tr", {},
    h("th", { scope: "row" }, players[seat].title),
    h("td", {},
      values.length ? `deadwood ${values.toSorted((one, other) => one - other).join(" + ")}` : "no deadwood",
      laidOff.length > 0 && h("span.aside", {}, " laid off", laidOff.map((card) => [" ", chip(card)])),
      !target && h("span.aside", {}, ` reward ${signed(returns[seat], 2)}`)),
    h("td.figure", {}, String(deadwood)));
}

function scoreRow({ scene, match_to: target }, { ending, winner, points, bonus, stake }) {
  if (!target || winner === null) return null;
  const [low, high] = [winner, 1 - winner].map((seat) => scene.hands[seat].deadwood);
  const sum = `${high}${ending === "gin" ? "" : ` − ${low}`}${bonus ? ` + ${bonus} for ${ending}` : ""}`;
  return h("tr.sum", {},
    h("th", { scope: "row" }, "Score"),
    h("td", {}, stake > 1 ? `(${sum}) × ${stake} for a spade` : sum),
    h("td.figure", {}, String(points)));
}

/** The totals of a match with bonuses, the winner's first. */
function bonusLine({ scores, winner, bonuses }) {
  if (!("game" in bonuses)) return null;
  const [won, lost] = [winner, 1 - winner].map((seat) => {
    const earned = Object.entries(bonuses).filter(([, points]) => points[seat]);
    const total = earned.reduce((sum, [, points]) => sum + points[seat], scores[seat]);
    return earned.length ? `${total} (${earned.map(([name, points]) => `${name} ${points[seat]}`).join(", ")})` : total;
  });
  return h("small", {}, ` With bonuses, ${won} to ${lost}`);
}
