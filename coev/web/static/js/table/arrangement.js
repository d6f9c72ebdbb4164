// The order in which a hand is held. Which cards are melded is the server's word.

import { rankOf, suitOf } from "../art/cards.js";
import { save, saved } from "../saved.js";

const SUIT_PLACES = [0, 1, 3, 2]; // Black and red by turns.

const byRank = (card) => 4 * rankOf(card) + SUIT_PLACES[suitOf(card)];
const bySuit = (card) => 13 * SUIT_PLACES[suitOf(card)] + rankOf(card);
const sorted = (cards, place) => [...cards].sort((one, other) => place(one) - place(other));
const melded = (hand) => hand.melds.flatMap((meld) => meld.cards);

/** Groups of cards, from left to right: each meld, then the deadwood. */
export function inMelds(hand, place = saved.bySuit ? bySuit : byRank) {
  const loose = { kind: "deadwood", cards: sorted(hand.unmelded, place) };
  return [...hand.melds, loose].filter((group) => group.cards.length);
}

/** The player's own hand, which keeps any order that they gave it. */
export class Arrangement {
  constructor(handId) {
    this.handId = handId;
  }

  get dragged() {
    return saved.dragged.hand === this.handId ? saved.dragged : null;
  }

  get grouped() {
    return (this.dragged ?? saved).grouped;
  }

  groups(hand) {
    const order = this.dragged?.cards ?? [];
    const usual = saved.bySuit ? bySuit : byRank;
    const place = (card) => (order.includes(card) ? order.indexOf(card) : 52 + usual(card));
    if (this.grouped) return inMelds(hand, place);
    return [{ kind: null, cards: sorted([...melded(hand), ...hand.unmelded], place) }];
  }

  /** Holds the cards in this order. Grouping lasts for as long as the melds are left alone. */
  reorder(hand, cards) {
    const grouped = this.grouped && melded(hand).every((card, index) => cards[index] === card);
    save({ dragged: { hand: this.handId, cards, grouped } });
  }

  toggleGrouping() {
    const grouped = !this.grouped;
    save({ grouped, dragged: this.dragged ? { ...this.dragged, grouped } : saved.dragged });
  }

  /** Undoes any dragging; with none to undo, changes between rank and suit. */
  sort() {
    save(this.dragged ? { dragged: { ...saved.dragged, hand: "" } } : { bySuit: !saved.bySuit });
  }
}
