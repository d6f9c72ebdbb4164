// The first screen: choose rules and a rival, or return to a game.

import { call } from "../api.js";
import { emblem } from "../art/emblems.js";
import { $, fill, h, notify } from "../dom.js";
import { save, saved } from "../saved.js";
import { showLadder } from "./ladder.js";

const SEED_LIMIT = 2n ** 63n;

export function showLobby({ ladders, tables }, openTable) {
  const form = $("#setup");
  const fields = form.elements;
  const watching = () => fields.mode.value === "watch";
  const offered = (id) => ladders[fields.rules.value].opponents.find((opponent) => opponent.id === id);

  function showOpponents() {
    const ladder = ladders[fields.rules.value];
    const player = offered(fields.player.value)?.id ?? "ace";
    showLadder(ladder, (offered(saved.opponent) ?? ladder.opponents[0]).id);
    fill(fields.player, ladder.opponents.map(({ id, title }) => h("option", { value: id }, title)));
    fields.player.value = player;
  }

  function showChoice() {
    const rival = offered(fields.opponent.value).title;
    $("#player-field").hidden = !watching();
    const player = offered(fields.player.value).title;
    $("#start").textContent = watching() ? `Watch ${player} play ${rival}` : `Play ${rival}`;
  }

  form.onchange = ({ target }) => {
    if (["rules", "opponent"].includes(target.name)) save({ [target.name]: target.value });
    if (target.name === "rules") showOpponents();
    showChoice();
  };

  form.onsubmit = (event) => {
    event.preventDefault();
    const seed = ($("#seed-field").open && fields.seed.value.trim()) || null;
    if (seed && !(/^\d+$/.test(seed) && BigInt(seed) < SEED_LIMIT)) {
      fields.seed.focus();
      return notify(`A seed is a whole number from 0 to ${SEED_LIMIT - 1n}.`);
    }
    const player = watching() ? fields.player.value : null;
    openTable({ rules: fields.rules.value, opponent: fields.opponent.value, player, seed });
  };

  fields.rules.value = saved.rules in ladders ? saved.rules : "gin-standard";
  $("#seed-field").open = false; // Or the next game would silently be the same deal.
  showOpponents();
  showChoice();
  showOpenTables(tables);
}

function showOpenTables(tables) {
  $("#open-tables").hidden = !tables.length;
  fill($("#open-tables ul"), tables.map((table) => {
    const title = table.players.map((player) => player.title).join(" v ");
    const close = () => call("DELETE", `tables/${table.id}`).then(
      () => showOpenTables(tables.filter((other) => other !== table)),
      (refusal) => notify(refusal.message),
    );
    const standing = `${table.match_to ? "Standard" : "Benchmark"} · hand ${table.hand_number}`;
    return h("li", {},
      h("a", { href: `#table=${table.id}` },
        emblem(table.players[1].id),
        h("span.who", {}, h("b", {}, title), h("small", {}, standing)),
        h("b.standing", {}, table.scores.join(" – "))),
      h("button.quiet", { type: "button", "aria-label": `Give up ${title}`, title: "Give up", onclick: close }, "✕"));
  }));
}
