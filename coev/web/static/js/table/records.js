// The score sheet and the log of moves.

import { link } from "../address.js";
import { $, changed, fill, h } from "../dom.js";
import { faulted, gradeWords } from "../study/verdict.js";
import { didWords, ENDINGS } from "../words.js";

export function showSheet(table) {
  const { id, sheet, players, scores, match_to: target } = table.state;
  const holder = $("#sheet .scroll");
  if (!changed(holder, table, sheet.length)) return;

  function row({ ending, winner, points, seed }, index) {
    const label = `Replay the deal of hand ${index + 1}`;
    const onclick = () => table.openAnother({ seed });
    const again = { "aria-label": label, title: `${label} (seed ${seed})`, onclick };
    return h("tr", {},
      h("th", { scope: "row" },
        !table.forTwo && h("button.quiet", again, "↻"),
        h("a", { href: link({ table: id, review: index + 1 }), title: "Review" }, `${index + 1}. ${ENDINGS[ending]}`)),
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

/** In a review, each move leads to its frame. */
export function showLog(felt) {
  const { state, at } = felt;
  const list = $("#log ol");

  function entry(move, index) {
    const verdict = state.frames?.[index].verdict;
    const words = [h("b", {}, state.players[move.seat].title), " ", didWords(move)];
    if (faulted(verdict)) words.push(" ", gradeWords(verdict));
    return h(`li.seat-${move.seat}`, {},
      state.frames ? h("button", { onclick: () => felt.show(index) }, words) : h("div", {}, words),
      move.reasoning && h("blockquote", {}, move.reasoning));
  }

  // The coach's advice takes room from the log, which must then find its end again.
  if (changed(list, felt, state.step, Boolean(felt.advice))) {
    fill(list, state.log.map(entry));
    list.scrollTop = list.scrollHeight;
  }
  if (!state.frames) return;
  [...list.children].forEach((item, index) => (item.ariaCurrent = index === at ? "step" : null));
  const current = list.children[at ?? 0] ?? list.lastChild;
  list.scrollTop = current.offsetTop - (list.clientHeight - current.offsetHeight) / 2;
}
