// The labels on the table: its heading, each player's plate, and the two piles.

import { emblem } from "../art/emblems.js";
import { $, fill, h, spoken } from "../dom.js";
import { cardName, counted } from "../words.js";

export function showPlates(table) {
  const { state, scene } = table;
  fill($("#heading"), table.title, h("small", {}, " ", table.subtitle));
  showPlate($("#own-plate"), state, scene, 0, table.discardOfPicked()?.deadwood);
  showPlate($("#rival-plate"), state, scene, 1);

  const top = scene.pile.at(-1);
  const uses = { stock: table.choice("draw"), pile: table.choice("take") ?? table.discardOfPicked() };
  $("#stock .caption").textContent = `Stock · ${scene.stock}`;
  $("#stock").ariaLabel = `Stock, ${counted(scene.stock, "card")}`;
  $("#pile").ariaLabel = `Discard pile, ${top === undefined ? "empty" : `${cardName(top)} on top`}`;
  for (const [id, use] of Object.entries(uses)) $(`#${id}`).ariaDisabled = String(!use);
}

function showPlate(plate, { players, scores, match_to: target }, scene, seat, deadwoodAfter) {
  const [player, hand] = [players[seat], scene.hands[seat]];
  plate.classList.toggle("to-move", scene.mover === seat);
  fill(plate,
    h("div.nameplate", {},
      emblem(player.id),
      h("b.name", {}, player.title),
      scene.dealer === seat && h("span.dealer", { role: "img", "aria-label": "dealer", title: "Dealer" }, "D"),
      h("b.score", {}, String(scores[seat]), spoken(target ? " points" : " hands won"))),
    player.sees_everything && h("span.tag.warning", {}, players[0].id === "you" ? "Sees your cards" : "Sees all"),
    !hand.hidden && h("div.deadwood-count", {},
      h("small", {}, "Deadwood "),
      h("b", {}, String(hand.deadwood), deadwoodAfter !== undefined && h("span.after", {}, ` → ${deadwoodAfter}`))));
}
