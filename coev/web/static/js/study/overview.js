// What a review opens on: the course of the hand, and how much of it was luck and how much play.

import { h } from "../dom.js";
import { ceiling, graph } from "../graph.js";
import { headline } from "../table/showdown.js";
import { amount, didWords, signed } from "../words.js";
import { faulted, GRADES, verdictWords } from "./verdict.js";

/** A dot marks each faulted move, and the one on show. */
export function courseGraph(review) {
  const { frames, rules, players } = review.state;
  const line = frames.map((frame) => frame.worth);
  const dots = review.faults.map((at) => ({ at, value: line[at], tone: frames[at].verdict.grade }));
  if (review.at !== null) dots.push({ at: review.at, value: line[review.at], tone: "current" });
  const write = (value) => `${signed(value, 0)}${rules.game === "gin" ? "%" : ""}`;
  const label = `What the hand was worth to ${players[0].title}: from ${write(line[0])} to ${write(line.at(-1))}`;
  return graph({ line, dots, axis: [-ceiling(line), ceiling(line)], write, label, onpick: (at) => review.show(at) });
}

export function overview(review) {
  const { state } = review;
  const { frames, log, loss, watched, players, rules: { game } } = state;
  const [dealt, ended] = [frames[0].worth, frames.at(-1).worth];
  const turned = (at) => frames[at + 1].worth - frames[at].worth;
  const byMovesOf = (seat) =>
    log.reduce((sum, move, at) => sum + (move.seat === seat && move.kind !== "draw" ? turned(at) : 0), 0);
  const [own, rivals] = [watched ? byMovesOf(0) : -loss, byMovesOf(1)];
  const whose = watched ? players[0].title : "you";
  const part = (name, value, meaning) =>
    h("div", {}, h("dt", {}, name), h("dd.figure", {}, signed(value, 1), game === "gin" && "%"), h("dd", {}, meaning));
  const unit = game === "gin"
    ? "The figures are the chance of winning the hand, above or below an even one."
    : "The figures are points, weighed by what they do for the match at this score, so the sheet's may differ.";
  const sums = ` The four add up to ${signed(ended, 1)}, where the graph ends. What one player gives up the other can
    give back, many times over, so a figure can be more than the whole hand is worth.`;
  return [
    h("h2", {}, headline(state, state.sheet.at(-1), true)),
    h("p", {}, `What the hand was worth to ${whose} before each move, as Ace judges it with both hands open.`),
    courseGraph(review),
    h("dl", {},
      part("The deal", dealt, "Luck: what the cards were worth before anyone moved."),
      part("The draws", ended - dealt - own - rivals, "Luck: the stock, and all else that could not be known."),
      watched
        ? part(players[0].title, own, "What its moves turned out to be worth.")
        : part("Your play", own, "What your moves gave up, judged only on what you could see."),
      part("The rival", rivals, `What the rival's moves turned out to give ${whose}, or take away.`)),
    !watched && faultList(review),
    h("p.small", {}, unit, sums, !watched && gradeRule(state)),
  ];
}

function faultList(review) {
  const { frames, log, rules } = review.state;
  if (!review.faults.length) return h("p", {}, h("b.fine", {}, "No faults. "), "No move was clearly beaten.");
  return h("ol", {}, review.faults.map((at) =>
    h("li", {}, h("button", { onclick: () => review.show(at) },
      "You ", didWords(log[at]), ". ", verdictWords(frames[at].verdict, rules.game)))));
}

function gradeRule({ grades, rules }) {
  const steps = Object.entries(grades).reverse()
    .map(([grade, least]) => `${GRADES[grade].toLowerCase()} from ${amount(least, rules.game)}`);
  return [
    " The coach prices a move by playing it and the best other on from many deals that fit what you had seen. ",
    `The ± is its 95% margin, and a move is graded on the least that it may have lost: ${steps.join(", ")}.`,
    rules.oklahoma && " Ace learned to knock on 10, so its prices are rougher under Oklahoma.",
  ];
}
