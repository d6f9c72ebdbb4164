// Mouse and touch: tap or drag a card in the hand, or either pile.

import { $ } from "../dom.js";

const SLACK = 7; // Pixels that a tap may wander.
const SOURCES = { stock: "draw", pile: "take" };

export function followPointer(table, signal) {
  const { board } = table;
  let grip = null;
  let dragEnded = -Infinity;

  function targetOf(event) {
    const card = event.target.closest(".card.mine");
    if (card) return { card: Number(card.dataset.card) };
    const slot = event.target.closest(".slot");
    return slot && { source: SOURCES[slot.id], slot: slot.id };
  }

  /** The hand with the dragged card in the nearest place. */
  function orderAt(card, x) {
    const { cards, places } = board.row;
    const distances = places.map((place) => Math.abs(place - x));
    return cards.filter((other) => other !== card).toSpliced(distances.indexOf(Math.min(...distances)), 0, card);
  }

  function press(event) {
    const target = event.isPrimary && event.button === 0 && targetOf(event);
    if (!target || (target.source && !table.choice(target.source))) return;
    const start = target.source ? board.boxes[target.slot] : board.sprites.spot(`card-${target.card}`);
    grip = { ...target, pointer: event.pointerId, start, pageX: event.pageX, pageY: event.pageY, drag: null };
  }

  function pull(event) {
    if (event.pointerId !== grip?.pointer) return;
    const [across, down] = [event.pageX - grip.pageX, event.pageY - grip.pageY];
    if (!grip.drag && Math.hypot(across, down) < SLACK) return;
    const { card, source, start } = grip;
    if (!source && !board.row.cards.includes(card)) return release(event);
    const [x, y] = [start.x + across, start.y + down];
    const { pile, zones } = board.boxes;
    const inHand = y > zones[0].y - 0.75 * pile.height;
    const overPile = Math.abs(x - pile.x) < 0.8 * pile.width && Math.abs(y - pile.y) < 0.55 * pile.height;
    grip.drag = { card, source, x, y, inHand, order: source || overPile ? null : orderAt(card, x) };
    table.showDrag(grip.drag);
  }

  function release(event) {
    if (event.pointerId !== grip?.pointer) return;
    const { drag } = grip;
    grip = null;
    if (!drag) return;
    dragEnded = event.timeStamp;
    table.drop(event.type === "pointerup" ? drag : null);
  }

  function tap(event) {
    const target = targetOf(event);
    if (event.timeStamp - dragEnded < 50) return; // The click that ends a drag.
    if (target?.source) table.play(table.choice(target.source) ?? (target.slot === "pile" && table.discardOfPicked()));
    else if (target) table.tap(target.card);
    else if (!event.target.closest("button")) table.pick(null);
  }

  $("#felt").addEventListener("pointerdown", press, { signal });
  $("#felt").addEventListener("click", tap, { signal });
  addEventListener("pointermove", pull, { signal });
  addEventListener("pointerup", release, { signal });
  addEventListener("pointercancel", release, { signal });
}
