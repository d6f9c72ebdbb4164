// Shows the screen that the address names.

import { arrive, go, goBack, link, place } from "./address.js";
import { call, Refusal } from "./api.js";
import { cardArt } from "./art/cards.js";
import { $, h, notify, sentence } from "./dom.js";
import { showHistory } from "./history/history.js";
import { showLobby } from "./lobby/lobby.js";
import { Retry } from "./study/retry.js";
import { Review } from "./study/review.js";
import { Table } from "./table/table.js";
import { guardTaps } from "./taps.js";

let visit = new AbortController(); // Aborted when its screen is left.
let shown = null; // The address of that screen.

/** Fetches what a screen needs. Gives the id of its element, and a function that draws it. */
async function prepare({ table, review, move, retry, history }, signal, fresh) {
  const get = (path) => call("GET", path, undefined, signal);
  const at = (id) => `tables/${encodeURIComponent(id)}`;
  if (table && review) {
    const hand = await get(`${at(table)}/hands/${Number(review)}`);
    return ["table", () => new Review(hand, move, signal)];
  }
  if (table) {
    // A table's address is also the invitation to its empty seat.
    const state = fresh ?? (await call("POST", `${at(table)}/join`, {}, signal));
    const { ladders } = await get("lobby");
    return ["table", () => new Table(state, ladders[state.rules.game], openTable, Boolean(fresh), signal)];
  }
  if (retry !== undefined) {
    const mistake = await get("mistake");
    return ["table", () => new Retry(mistake, route, signal)];
  }
  if (history !== undefined) {
    const page = Number(history);
    const past = await get(`history/${page}`);
    return ["history", () => showHistory(past, page, signal)];
  }
  const lobby = await get("lobby");
  return ["lobby", () => showLobby(lobby, openTable)];
}

function reveal(id) {
  for (const screen of document.querySelectorAll("main")) screen.hidden = screen.id !== id;
  scrollTo(0, 0);
}

async function route(fresh = null) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const wanted = place();
  shown = link({ ...wanted, rules: null, move: null });
  const slow = setTimeout(() => signal.aborted || wait(wanted.review ? "Analysing the hand…" : "Loading…"), 300);
  try {
    const [id, draw] = await prepare(wanted, signal, fresh);
    if (signal.aborted) return;
    reveal(id);
    draw();
  } catch (refusal) {
    if (!(refusal instanceof Refusal)) throw refusal;
    if (signal.aborted) return;
    if (![404, 409].includes(refusal.status) || shown === "#") return wait(refusal.message, true);
    notify(refusal.message);
    location.replace(link(wanted.review ? { table: wanted.table } : { history: wanted.retry }));
  } finally {
    clearTimeout(slow);
  }
}

function wait(words, failed = false) {
  $("#waiting p").textContent = sentence(words);
  $("#waiting button").hidden = !failed;
  reveal("waiting");
}

function follow(event) {
  arrive(Boolean(event));
  const wanted = place();
  if ("rules" in wanted) $("#rules").showModal();
  else $("#rules").close();
  if (link({ ...wanted, rules: null, move: null }) !== shown) route();
}

let opening = false;

async function openTable(request, path = "tables") {
  if (opening) return;
  opening = true;
  const state = await call("POST", path, request).catch((refusal) => notify(refusal.message));
  if (state) {
    history.pushState({ fromThisPage: true }, "", link({ table: state.id }));
    await route(state);
  }
  opening = false;
}

for (const holder of document.querySelectorAll("[data-cards]")) {
  const cards = holder.dataset.cards.split(" ").map(Number);
  holder.prepend(h("div.spread", {}, cards.map(cardArt)));
}
for (const button of document.querySelectorAll("[data-opens-rules]")) {
  button.addEventListener("click", () => go({ ...place(), rules: "" }));
}
$("#rules").addEventListener("click", ({ target, offsetX, offsetY }) => {
  const outside = offsetX < 0 || offsetY < 0 || offsetX > target.offsetWidth || offsetY > target.offsetHeight;
  if (target === $("#rules") && outside) target.close();
});
$("#rules").addEventListener("close", () => {
  if ("rules" in place() && !$("#rules").open) goBack({ ...place(), rules: null });
});
$("#waiting button").addEventListener("click", () => route());
addEventListener("hashchange", follow);
guardTaps();
follow();
