// Where each card lies, in pixels from the felt's corner. The style sheet places the zones; this fills them.

import { $ } from "../dom.js";

const STOCK_DEPTH = 5;

export function measure() {
  const felt = $("#felt").getBoundingClientRect();
  const box = (selector) => {
    const { left, top, width, height } = $(selector).getBoundingClientRect();
    return { x: left - felt.left, y: top - felt.top, width, height };
  };
  $("#table").style.setProperty("--above-piles", `${felt.top + box("#stock").y}px`); // A drawer ends there.
  return { zones: [box("#own-zone"), box("#rival-zone")], stock: box("#stock"), pile: box("#pile") };
}

/** A row of groups with gaps between. Returns each card's x, and each group's extent. */
export function spread(groups, zone, cardWidth, widestStep) {
  const count = groups.reduce((total, group) => total + group.cards.length, 0);
  const gaps = groups.length - 1;
  const room = zone.width - cardWidth;
  // With room, groups stand clear of each other. Without, a gap is only a longer step.
  const clear = cardWidth * 1.16;
  const clearStep = Math.min(cardWidth * widestStep, (room - gaps * clear) / (count - 1 - gaps));
  const roomy = clearStep >= cardWidth * 0.42;
  const step = roomy ? clearStep : Math.min(cardWidth * widestStep, room / (count - 1 + 0.5 * gaps));
  const leap = roomy ? clear : 1.5 * step;

  let x = zone.x + (room - step * (count - 1 - gaps) - leap * gaps) / 2;
  const places = [];
  const extents = groups.map((group, index) => {
    const start = x;
    group.cards.forEach((_, place) => places.push(start + place * step));
    x = places.at(-1) + leap;
    const end = index < gaps ? Math.min(places.at(-1) + cardWidth, x - 5) : places.at(-1) + cardWidth;
    return { x: start, width: end - start };
  });
  return { places, extents, step };
}

export function pileSpots(scene, { stock, pile }) {
  const backs = Array.from({ length: Math.min(STOCK_DEPTH, Math.ceil(scene.stock / 2)) }, (_, depth) => (
    { key: `stock-${depth}`, card: null, x: stock.x - 0.8 * depth, y: stock.y - 1.2 * depth, z: depth }
  ));
  const discards = scene.pile.map((card, depth) => ({
    key: `card-${card}`,
    card,
    x: pile.x,
    y: pile.y,
    z: depth,
    turn: depth ? ((card * 7) % 11) - 5 : 0, // Untidy, but the same at every drawing.
    flags: { buried: depth < scene.pile.length - 4 },
  }));
  return { backs, discards };
}
