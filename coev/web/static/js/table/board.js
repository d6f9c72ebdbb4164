// Draws a scene on the felt: both hands, the piles, and the marks beside the cards.

import { $, fill, h } from "../dom.js";
import { cardName, doWords } from "../words.js";
import { inMelds } from "./arrangement.js";
import { measure, pileSpots, spread } from "./layout.js";
import { Sprites } from "./sprites.js";

const HAND_Z = 60; // Above the deepest pile.
const DEAL_GAP_MS = 42;
const RAISE = 0.2; // Of a card's width.
const BADGE_HEIGHT = 21;

export class Board {
  sprites = new Sprites();
  row = { cards: [], places: [] }; // The near hand, from left to right.
  #scene = null;

  /**
   * `view` has the scene, the players, and `groups` for the near hand. It has `badges`, and perhaps `playable`,
   * `picked`, `barred` and a `drag`. `motion` is "deal", "move" or "none". Resolves when the cards are at rest.
   */
  draw(view, motion) {
    const { scene, players } = view;
    if (motion === "deal") this.sprites.clear();
    const boxes = (this.boxes = measure());
    const rival = scene.hands[1];
    const rivalGroups = rival.hidden ? [{ kind: null, cards: Array(rival.hidden).fill(null) }] : inMelds(rival);
    const rows = [view.groups, rivalGroups].map((groups, seat) => this.#row(view, groups, seat));
    const { backs, discards } = pileSpots(scene, boxes);
    const holders = [[$("#own-cards"), rows[0].spots], [$("#rival-cards"), rows[1].spots]];
    holders.push([$("#pile-cards"), [...backs, ...discards]]);

    const sources = { draw: backs.at(-1), take: discards.at(-1) };
    const held = view.drag && (sources[view.drag.source] ?? rows[0].spots.find((spot) => spot.card === view.drag.card));
    if (held) Object.assign(held, { x: view.drag.x, y: view.drag.y, flags: { ...held.flags, held: true } });

    // The back that was dragged off the stock has become the drawn card, and must not be seen to return.
    if (view.dropped?.source === "draw" && scene.stock < this.#scene.stock) this.sprites.remove(backs.at(-1).key);

    const entrance = motion === "deal" ? this.#dealt(scene, rows) : this.#moved(scene, view.dropped);
    const arrived = this.sprites.draw(holders, entrance, motion !== "none");
    this.#scene = scene;
    $("#own-cards").ariaLabel = players[0].id === "you" ? "Your hand" : `Hand of ${players[0].title}`;
    $("#rival-cards").ariaLabel = `Hand of ${players[1].title}${rival.hidden ? `: ${rival.hidden} cards` : ""}`;
    fill($("#marks"), rows.map((row) => row.brackets), view.drag ? [] : this.#badges(view.badges, rows[0].step));
    this.#stackBadges();
    if (motion === "deal") {
      $("#marks").classList.add("waiting");
      arrived.then(() => $("#marks").classList.remove("waiting"));
    }
    return arrived;
  }

  #row(view, groups, seat) {
    const { scene, picked, drag } = view;
    const { width, height } = this.boxes.stock;
    const [hand, zone] = [scene.hands[seat], this.boxes.zones[seat]];
    const { places, extents, step } = spread(groups, zone, width, hand.hidden ? 0.42 : 0.62);
    const cards = groups.flatMap((group) => group.cards);
    if (seat === 0) this.row = { cards, places };
    const mine = seat === 0 && view.playable;
    const focusable = [picked, scene.drawn, cards.at(-1)].find((card) => cards.includes(card));

    const spots = ((seat === 0 && drag?.order) || cards).map((card, index) => {
      const place = { card, x: places[index], y: zone.y, z: HAND_Z + index };
      if (card === null) return { ...place, key: `back-${index}` };
      const meld = hand.melds.findIndex((group) => group.cards.includes(card));
      const flags = {
        mine,
        picked: mine && card === picked,
        fresh: card === scene.drawn,
        laid: scene.hands[1 - seat].laid_off?.includes(card),
        barred: mine && card === view.barred,
      };
      const notes = [cardName(card), meld < 0 ? "deadwood" : `in a ${hand.melds[meld].kind}`];
      notes.push(...(flags.fresh ? ["just picked up"] : []), ...(flags.laid ? ["laid off"] : []));
      const attributes = {
        "role": mine ? "button" : "img",
        "aria-label": notes.join(", "),
        "aria-pressed": mine ? flags.picked : null,
        "tabindex": mine ? (card === focusable ? 0 : -1) : null,
        "data-meld": meld >= 0 && !groups[0].kind ? meld : null,
      };
      const lift = flags.picked ? RAISE : flags.laid ? RAISE / 2 : 0;
      return { ...place, y: zone.y - lift * width, key: `card-${card}`, flags, attributes };
    });

    const brackets = groups.map(({ kind }, index) => {
      const { x, width: span } = extents[index];
      const place = { "--x": `${x}px`, "--y": `${zone.y + height}px`, "--span": `${span}px` };
      return kind && h(`span.bracket.${kind}`, place, kind);
    });
    return { spots, brackets, step };
  }

  /** Cards leave the stock one at a time, to each seat by turns. */
  #dealt(scene, rows) {
    const fromStock = (turn) => ({ ...this.boxes.stock, card: null, delay: 80 + turn * DEAL_GAP_MS });
    return (spot) => {
      if (spot.key.startsWith("stock")) return null;
      const seat = rows.findIndex((row) => row.spots.includes(spot));
      return fromStock(seat < 0 ? 22 : 2 * rows[seat].spots.indexOf(spot) + Number(seat === scene.dealer));
    };
  }

  /** A card that was not on show has come from the rival's closed hand, or else from the stock. */
  #moved(scene, dropped) {
    const before = this.#scene;
    const hidden = before?.hands[1].hidden;
    const fromStock = { ...(dropped?.source ? dropped : this.boxes.stock), card: null };
    return (spot) => {
      if (!before || spot.key.startsWith("stock")) return null;
      if (spot.card === null) {
        return scene.pile.length < before.pile.length ? { ...this.boxes.pile, card: before.pile.at(-1) } : fromStock;
      }
      if (!hidden || scene.stock < before.stock) return fromStock;
      const place = Math.min(spot.z - HAND_Z, hidden - 1);
      if (place < 0) return this.sprites.spot(`back-${hidden - 1}`);
      return { ...this.sprites.spot(`back-${place}`), inPlace: true, delay: 150 + place * DEAL_GAP_MS };
    };
  }

  /** A badge has a tone, and the move that it names and sits on. It may have words `before` and `after`. */
  #badges(badges, step) {
    const { stock, pile } = this.boxes;
    return badges.map(({ move, before, after, tone }) => {
      const onPile = { draw: stock, take: pile }[move.kind];
      const spot = onPile ?? this.sprites.spot(`card-${move.card}`);
      if (!spot) return null;
      const x = spot.x + (onPile ? stock.width : Math.min(step, stock.width)) / 2;
      const place = { "--x": `${x}px`, "--y": `${spot.y + stock.height - BADGE_HEIGHT - 3}px` };
      return h(`span.badge.${tone}`, place, before, onPile ? move.kind : doWords(move), after);
    });
  }

  /** A badge is wider than its card, so each is kept on the felt and lifted clear of those before it. */
  #stackBadges() {
    const zone = $("#own-zone").getBoundingClientRect();
    const placed = [];
    for (const badge of document.querySelectorAll(".badge")) {
      const box = badge.getBoundingClientRect();
      const across = Math.max(0, zone.left - box.left) + Math.min(0, zone.right - box.right);
      const [left, right] = [box.left + across, box.right + across];
      const clashes = (top) =>
        placed.some((one) => one.left < right && left < one.right && Math.abs(one.top - top) < 20);
      let { top } = box;
      while (clashes(top)) top -= BADGE_HEIGHT;
      placed.push({ left, right, top });
      badge.style.margin = `${top - box.top}px 0 0 ${across}px`;
    }
  }
}
