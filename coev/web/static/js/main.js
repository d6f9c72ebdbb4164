// Shows the lobby, or the table that the address names. So a reload, and the Back button, find their place.

import { call } from "./api.js";
import { cardArt } from "./art/cards.js";
import { $, h, notify } from "./dom.js";
import { showLobby } from "./lobby/lobby.js";
import { Table } from "./table/table.js";

let table = null;
let visit = 0;

async function route(fresh = null) {
  const thisVisit = ++visit;
  const id = location.hash.match(/^#table=([\w-]+)$/)?.[1];
  table?.leave();
  table = null;
  try {
    const [lobby, state] = await Promise.all([call("GET", "lobby"), fresh ?? (id && call("GET", `tables/${id}`))]);
    if (thisVisit !== visit) return;
    $("#lobby").hidden = Boolean(id);
    $("#table").hidden = !id;
    scrollTo(0, 0);
    if (id) table = new Table(state, lobby.ladders[state.rules], openTable, Boolean(fresh));
    else showLobby(lobby, openTable);
  } catch (refusal) {
    if (refusal.status === undefined) throw refusal;
    notify(refusal.message);
    if (id && refusal.status === 404) location.replace("#");
  }
}

let opening = false;

async function openTable(request) {
  if (opening) return;
  opening = true;
  const state = await call("POST", "tables", request).catch((refusal) => notify(refusal.message));
  if (state) {
    history.pushState(null, "", `#table=${state.id}`);
    await route(state);
  }
  opening = false;
}

for (const holder of document.querySelectorAll("[data-cards]")) {
  const cards = holder.dataset.cards.split(" ").map(Number);
  holder.prepend(h("div.spread", {}, cards.map(cardArt)));
}
for (const button of document.querySelectorAll("[data-opens-rules]")) {
  button.addEventListener("click", () => $("#rules").showModal());
}
$("#rules").addEventListener("click", ({ target, offsetX, offsetY }) => {
  const outside = offsetX < 0 || offsetY < 0 || offsetX > target.offsetWidth || offsetY > target.offsetHeight;
  if (target === $("#rules") && outside) target.close();
});
addEventListener("hashchange", () => route());
route();
