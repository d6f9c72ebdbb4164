// The player's past: a record against each rival, what their play has lost, and every hand.

import { go, link } from "../address.js";
import { call } from "../api.js";
import { emblem } from "../art/emblems.js";
import { $, fill, h } from "../dom.js";
import { ceiling, graph } from "../graph.js";
import { amount, counted, ENDINGS, GAMES } from "../words.js";

const WINDOW = 10; // Hands in the running mean.
const BATCH = 5; // Hands analysed between two drawings.

const reviewOf = ({ table, number }) => ({ table, review: number });
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** A hand that was left before its analysis began gets one now. */
export async function showHistory(past, page, signal) {
  const get = (path) => call("GET", path, undefined, signal);
  draw(past, page);
  try {
    while (past.unanalysed.length) {
      for (const [table, number] of past.unanalysed.slice(0, BATCH)) await get(`tables/${table}/hands/${number}`);
      draw((past = await get(`history/${page}`)), page);
    }
  } catch (refusal) {
    if (!signal.aborted) $("#analysing").textContent = `Some hands are not analysed yet: ${refusal.message}`;
  }
}

function draw({ records, hands, pages, trend, unanalysed, mistakes }, page) {
  $("#no-history").hidden = pages > 0;
  $("#past").hidden = !pages;
  $("#retry-mistakes").hidden = !mistakes;
  $("#retry-mistakes").textContent = `Retry my mistakes (${mistakes})`;
  $("#analysing").textContent = unanalysed.length ? `Analysing ${counted(unanalysed.length, "hand")}…` : "";
  fill($("#records tbody"), records.map(recordRow));
  fill($("#trends"), Object.keys(GAMES).map((game) => trendOf(game, trend.filter((hand) => hand.game === game))));
  fill($("#hands ol"), hands.map(handRow));
  fill($("#hands nav"),
    page > 0 && h("a.quiet", { href: link({ history: page - 1 }) }, "‹ Newer"),
    page + 1 < pages && h("a.quiet", { href: link({ history: page + 1 }) }, "Older ›"));
}

function recordRow({ rival, game, matches, hands }) {
  return h("tr", {},
    h("th", { scope: "row" }, rival.title, game === "gin" && [" ", h("span.tag.plain", {}, GAMES[game])]),
    h("td", {}, game === "gin" ? "" : matches.join(" – ")),
    h("td", {}, hands.join(" – ")));
}

function trendOf(game, hands) {
  if (!hands.length) return null;
  const losses = hands.map((hand) => hand.loss);
  const line = losses.map((_, at) => mean(losses.slice(Math.max(0, at + 1 - WINDOW), at + 1)));
  const title = game === "gin" ? "Chance of winning lost a hand, under the benchmark's rules" : "Points lost a hand";
  const lately = `${amount(line.at(-1), game)} a hand, on average over your last ${Math.min(WINDOW, hands.length)}`;
  return h("section", {},
    h("h2", {}, title),
    h("p", {}, h("b", {}, `${lately}. `), "It is what your moves gave up, each priced by itself and added up. ",
      `Each dot is a hand, oldest first, and the line is the mean of the last ${WINDOW}. Lower is better.`),
    graph({
      line,
      dots: losses.map((value, at) => ({ at, value, tone: "hand" })),
      axis: [0, ceiling(losses)],
      write: String,
      label: `${title}: ${lately}`,
      onpick: (at) => go(reviewOf(hands[at])),
    }));
}

function handRow(hand) {
  const { rival, game, ended, winner, ending, points, loss } = hand;
  const when = new Date(1000 * ended).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const result = winner === null ? "No score" : [winner ? "Lost" : "Won", points > 0 && ` ${points}`];
  return h("li", {}, h("a.row", { href: link(reviewOf(hand)) },
    emblem(rival.id),
    h("span.who", {}, h("b", {}, rival.title), h("small", {}, `${ENDINGS[ending]} · ${when}`)),
    h("span.standing", {},
      h(winner === 0 ? "b.fine" : "b", {}, result),
      loss !== null && h("small", {}, `gave up ${amount(loss, game)}`))));
}
