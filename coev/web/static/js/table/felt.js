// What a game, a review and a retry share: the cards on the felt, and the handling of the near hand.

import { $, notify, refill } from "../dom.js";
import { goalWords } from "../words.js";
import { showActions } from "./actions.js";
import { Arrangement, inMelds } from "./arrangement.js";
import { Board } from "./board.js";
import { followKeys } from "./keyboard.js";
import { showPlates } from "./plates.js";
import { followPointer } from "./pointer.js";
import { showLog } from "./records.js";
import { followTools, openDrawer, showTools } from "./tools.js";

/** A subclass has a `kind`, `title`, `playable`, `badges`, `prompt()` and `actions()`; if playable, `play(move)`. */
export class Felt {
  board = new Board();
  picked = null;
  drag = null;
  dropped = null; // A drag that has ended, while the move that it made is on its way.

  constructor(state, signal) {
    this.state = state;
    this.signal = signal;
  }

  /** Takes over the page, until the signal says that it has been left. */
  begin(motion) {
    const { signal } = this;
    $("#table").dataset.kind = this.kind;
    for (const follow of [followPointer, followKeys, followTools]) follow(this, signal);
    addEventListener("resize", () => this.drawCards("none"), { signal });
    signal.addEventListener("abort", () => {
      this.board.sprites.clear();
      $("#marks").replaceChildren();
      $("#felt").className = "";
    });
    const arrived = this.draw(motion);
    this.focusNextStep();
    return arrived;
  }

  get scene() {
    return this.state.scene;
  }

  get choices() {
    return this.state.choices;
  }

  get subtitle() {
    return goalWords(this.state);
  }

  get arrangement() {
    return new Arrangement(`${this.state.id} ${this.state.hand_number}`);
  }

  get shedding() {
    return Boolean(this.choice("discard") ?? this.choice("gin"));
  }

  choice(kind) {
    return this.choices.find((move) => move.kind === kind);
  }

  discardOfPicked() {
    return this.choices.find((move) => move.kind === "discard" && move.card === this.picked);
  }

  /** Resolves when the cards are at rest. */
  async draw(motion = "move") {
    if (this.signal.aborted) return;
    const hadFocus = document.activeElement;
    showPlates(this);
    refill($("#prompt"), this.prompt());
    showActions(this.actions());
    showTools(this);
    showLog(this);
    const arrived = this.drawCards(motion);
    const lost = !hadFocus.checkVisibility() || hadFocus.matches("#pile-cards .card, .card:not(.mine)");
    if (lost) this.focusNextStep();
    await arrived;
  }

  drawCards(motion) {
    const { scene, playable, picked, drag, dropped, badges } = this;
    const canShed = (card) => this.choices.some((move) => move.card === card || move.kind === "gin");
    const groups = playable ? this.arrangement.groups(scene.hands[0]) : inMelds(scene.hands[0]);
    const barred = this.shedding && !canShed(scene.drawn) ? scene.drawn : null;
    const { players } = this.state;
    return this.board.draw({ scene, players, groups, barred, badges, playable, picked, drag, dropped }, motion);
  }

  /** Puts the focus where the next key press is most likely wanted. */
  focusNextStep() {
    const button = $("#forward") ?? $("#actions .primary:not(#knock, #gin)");
    (button ?? $(this.shedding ? ".card[tabindex='0']" : "#stock"))?.focus({ preventScroll: true });
  }

  pick(card) {
    const picked = this.shedding ? card : null;
    if (picked === this.picked) return;
    this.picked = picked;
    this.draw();
  }

  tap(card) {
    if (card !== this.picked) this.pick(card);
    else this.#discardPicked();
  }

  #discardPicked() {
    if (this.discardOfPicked()) return this.play(this.discardOfPicked());
    notify(this.choice("discard") ? "The card you just took cannot be discarded." : "Under these rules gin is a must.");
  }

  /** Says whether there was a drawer to close. */
  dismiss() {
    const open = "open" in $("#panels").dataset;
    openDrawer(null);
    this.pick(null);
    return open;
  }

  showDrag(drag) {
    this.drag = drag;
    this.drawCards("move");
  }

  /** Ends a drag. A pile's card is drawn, and one from the hand is reordered or discarded. Null calls it off. */
  async drop(drag) {
    this.dropped = drag;
    if (drag?.order && this.playable) {
      const moved = drag.order.some((card, index) => card !== this.board.row.cards[index]);
      if (moved) this.arrangement.reorder(this.scene.hands[0], drag.order);
    } else if (drag?.source) {
      if (drag.inHand) await this.play(this.choice(drag.source));
    } else if (drag && this.shedding) {
      this.picked = drag.card;
      await this.#discardPicked();
    }
    this.drag = this.dropped = null;
    this.draw();
  }
}
