// The score sheet and the log of moves.

import { $, fill, h } from "../dom.js";
import { didWords, doWords } from "../words.js";
import { ENDINGS } from "./showdown.js";

export function showSheet(table) {
  const { sheet, players, scores, match_to: target } = table.state;
  const holder = $("#sheet .scroll");
  if (!changed(holder, table.state.id, sheet.length)) return;

  function row({ ending, winner, points, seed }, index) {
    const label = `Replay the deal of hand ${index + 1}`;
    const onclick = () => table.openAnother({ seed });
    const again = { "aria-label": label, title: `${label} (seed ${seed})`, onclick };
    return h("tr", {},
      h("th", { scope: "row" }, h("button.quiet", again, "↻"), `${index + 1}. ${ENDINGS[ending]}`),
      [0, 1].map((seat) => h("td", {}, winner === seat ? String(target ? points : 1) : "–")));
  }

  const titles = ["Hand", ...players.map(({ title }) => title)];
  fill(holder, h("table", {},
    h("thead", {}, h("tr", {}, titles.map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", {}, sheet.map(row)),
    h("tfoot", {}, h("tr", {},
      h("th", { scope: "row" }, target ? "Points" : "Hands won"), scores.map((score) => h("td", {}, String(score)))))));
  holder.scrollTop = holder.scrollHeight;
}

export function showLog(table) {
  const { state, replay } = table;
  const list = $("#log ol");

  function entry(move, index) {
    const verdict = replay?.frames[index].verdict;
    const words = [
      h("b", {}, state.players[move.seat].title), " ", didWords(move),
      move.fallback && [" ", h("span.tag.warning", { title: "Its model gave no usable move" }, "fallback")],
      verdict?.differs && h("span.instead", {}, " Ace would ", doWords(verdict.best)),
    ];
    return h(`li.seat-${move.seat}`, { "data-differs": verdict?.differs ? "" : null },
      replay ? h("button", { onclick: () => table.showFrame(index) }, words) : h("div", {}, words),
      move.reasoning && h("blockquote", {}, move.reasoning));
  }

  // The coach's advice takes room from the log, which must then find its end again.
  if (changed(list, state.id, state.step, Boolean(replay), Boolean(table.advice))) {
    fill(list, state.log.map(entry));
    list.scrollTop = list.scrollHeight;
  }
  if (!replay) return;
  [...list.children].forEach((item, index) => (item.ariaCurrent = index === replay.at ? "step" : null));
  const current = list.children[replay.at] ?? list.lastChild;
  list.scrollTop = current.offsetTop - (list.clientHeight - current.offsetHeight) / 2;
}

/** Whether `holder` last showed something else. Drawing it again would lose the reader's place. */
function changed(holder, ...subject) {
  const before = holder.dataset.shown;
  holder.dataset.shown = subject.join(" ");
  return holder.dataset.shown !== before;
}
