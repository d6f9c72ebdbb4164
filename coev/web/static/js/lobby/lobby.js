// The first screen: choose rules and a rival, or return to a game.

import { $, fill, h, notify } from "../dom.js";
import { save, saved } from "../saved.js";
import { GAMES } from "../words.js";
import { showLadder, trainingWords } from "./ladder.js";
import { showUnfinished } from "./unfinished.js";

const SEED_LIMIT = 2n ** 63n;

export function showLobby({ ladders, tables, beaten }, openTable) {
  const form = $("#setup");
  const fields = form.elements;
  const offered = (id) => ladders[fields.rules.value].opponents.find((opponent) => opponent.id === id);
  const otherGame = () => Object.keys(GAMES).find((game) => game !== fields.rules.value);
  const houseRules = () => (
    { target: Number(fields.target.value), bonuses: fields.bonuses.checked, oklahoma: fields.oklahoma.checked }
  );
  const rules = () => ({ game: fields.rules.value, ...(fields.rules.value !== "gin" && houseRules()) });

  function showOpponents() {
    const ladder = ladders[fields.rules.value];
    const player = offered(fields.player.value)?.id ?? "ace";
    const elsewhere = ladders[otherGame()].opponents.filter(({ id, strength }) => !strength && !offered(id));
    showLadder(ladder, {
      chosen: (offered(saved.opponent) ?? ladder.opponents[0]).id,
      beaten: fields.rules.value === "gin" ? [] : [...beaten, ...saved.beaten],
      elsewhere: elsewhere.map((guest) => ({ ...guest, only: GAMES[otherGame()] })),
    });
    fill(fields.player, ladder.opponents.map(({ id, title }) => h("option", { value: id }, title)));
    fields.player.value = player;
  }

  function showChoice() {
    const [mode, rival, player] = [fields.mode.value, offered(fields.opponent.value), offered(fields.player.value)];
    form.dataset.mode = mode;
    $("#house-rules").hidden = fields.rules.value === "gin";
    $("#start").textContent = {
      play: `Play ${rival.title}`,
      watch: `Watch ${player.title} play ${rival.title}`,
      friend: "Open a table for two",
    }[mode];
    fill($("#training"), mode === "friend" ? "You get a link to send." : trainingWords(rival, rules()));
  }

  form.onchange = ({ target }) => {
    if (target.name === "opponent") {
      if (fields.mode.value === "friend") fields.mode.value = "play";
      if (!offered(target.value)) fields.rules.value = otherGame();
      save({ opponent: target.value });
    }
    save({ rules: fields.rules.value, houseRules: houseRules() });
    if (target.name === "rules" || target.closest(".elsewhere")) showOpponents();
    showChoice();
  };

  form.onsubmit = (event) => {
    event.preventDefault();
    if (fields.mode.value === "friend") return openTable({ rules: rules(), opponent: "friend" });
    const seed = ($("#seed-field").open && fields.seed.value.trim()) || null;
    if (seed && !(/^\d+$/.test(seed) && BigInt(seed) < SEED_LIMIT)) {
      fields.seed.focus();
      return notify(`A seed is a whole number from 0 to ${SEED_LIMIT - 1n}.`);
    }
    const player = fields.mode.value === "watch" ? fields.player.value : null;
    openTable({ rules: rules(), opponent: fields.opponent.value, player, seed });
  };

  fields.rules.value = saved.rules in ladders ? saved.rules : "gin-standard";
  ({ target: fields.target.value, bonuses: fields.bonuses.checked, oklahoma: fields.oklahoma.checked } =
    saved.houseRules);
  $("#seed-field").open = false; // Or the next game would silently be the same deal.
  showOpponents();
  showChoice();
  showUnfinished(tables);
}
