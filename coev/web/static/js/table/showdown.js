// The result of a hand, with the arithmetic of its score. Every figure is the server's.

import { $, fill, h } from "../dom.js";
import { chip, counted, does, signed } from "../words.js";

export const ENDINGS = { knock: "Knock", gin: "Gin", undercut: "Undercut", tie: "Tie", dead: "Dead hand" };

function headline({ players }, { ending, winner }) {
  if (winner === null) return "Nobody scores";
  const player = players[winner];
  return ending === "gin" ? `${player.title} ${player.id === "you" ? "go" : "goes"} gin` : does(player, ending);
}

function matchLine({ players, scores, winner, match_to: target }) {
  if (winner !== null) return `${does(players[winner], "win")} the match, ${scores[winner]} to ${scores[1 - winner]}`;
  return target ? "The match has run too long, and is drawn" : "This table has dealt its last hand";
}

/** The result in one breath, for screen readers. */
export function summary(state) {
  const result = state.sheet.at(-1);
  const points = result.points && counted(result.points, "point");
  return [headline(state, result), points, state.finished && matchLine(state)].filter(Boolean).join(". ");
}

export function showShowdown(table) {
  const { state, replay } = table;
  const panel = $("#showdown");
  panel.hidden = !table.over || Boolean(replay);
  $("#piles").classList.toggle("cleared", !panel.hidden);
  const shown = panel.hidden ? "" : `${state.id} ${state.step}`;
  if (panel.dataset.shown === shown) return;
  panel.dataset.shown = shown;
  if (panel.hidden) return;

  const result = state.sheet.at(-1);
  const victor = state.finished ? state.winner : result.winner;
  panel.className = victor === null ? "even" : victor === 0 || state.watched ? "won" : "lost";
  fill(panel,
    state.finished && h("p.match", {}, matchLine(state)),
    h("h2", {}, headline(state, result), result.points > 0 && [" ", h("span.points", {}, `+${result.points}`)]),
    h("table", {}, h("tbody", {}, [1, 0].map((seat) => deadwoodRow(state, result, seat)), scoreRow(state, result))),
    h("footer", {},
      h("span", {}, "Seed ", h("span.seed", {}, result.seed)),
      h("button.link", { onclick: () => table.openAnother({ seed: result.seed }) }, "Replay deal")));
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

function scoreRow({ scene, match_to: target }, { ending, winner, points, bonus }) {
  if (!target || winner === null) return null;
  const [low, high] = [winner, 1 - winner].map((seat) => scene.hands[seat].deadwood);
  const sum = `${high}${ending === "gin" ? "" : ` − ${low}`}${bonus ? ` + ${bonus} for ${ending}` : ""}`;
  return h("tr.sum", {},
    h("th", { scope: "row" }, "Score"), h("td", {}, sum), h("td.figure", {}, String(points)));
}
