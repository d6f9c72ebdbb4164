// The games to carry on with. One that is given up stays in its place, with a button that undoes it.

import { link } from "../address.js";
import { call } from "../api.js";
import { emblem } from "../art/emblems.js";
import { $, fill, h, notify } from "../dom.js";
import { rulesWords } from "../words.js";

export function showUnfinished(tables) {
  $("#open-tables").hidden = !tables.length;
  fill($("#open-tables ul"), tables.map((table) => showRow(h("li"), table)));
}

function showRow(row, table) {
  const title = table.players.map((player) => player.title).join(" v ");
  const send = (verb) => call("POST", `tables/${table.id}/${verb}`, {}).then(
    (changed) => showRow(row, changed).lastChild.focus(),
    (refusal) => notify(refusal.message),
  );
  const givenUp = table.given_up_by !== null;
  const standing = givenUp ? "Given up" : `${rulesWords(table.rules)} · hand ${table.hand_number}`;
  const giveUp = { "aria-label": `Give up ${title}`, title: "Give up", onclick: () => send("give-up") };
  row.classList.toggle("given-up", givenUp);
  return fill(row,
    h("a.row", { href: link({ table: table.id }) },
      emblem(table.players[1].id),
      h("span.who", {}, h("b", {}, title), h("small", {}, standing)),
      h("b.standing", {}, table.scores.join(" – "))),
    givenUp
      ? h("button.quiet", { type: "button", onclick: () => send("carry-on") }, "Undo")
      : h("button.quiet", { type: "button", ...giveUp }, "✕"));
}
