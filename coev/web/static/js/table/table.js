// One table: it holds what the server last said, sends the player's moves, and prompts the agents for theirs.

import { call } from "../api.js";
import { $, notify } from "../dom.js";
import { save, saved } from "../saved.js";
import { Arrangement } from "./arrangement.js";
import { Board } from "./board.js";
import { followKeys } from "./keyboard.js";
import { followPointer } from "./pointer.js";
import { Replay } from "./replay.js";
import { followTools, openDrawer } from "./tools.js";
import { drawCards, drawTable, focusNextStep } from "./view.js";

const PAUSE_MS = { move: 280, watchedMove: 520, watchedHand: 5000 };

export class Table {
  board = new Board();
  picked = null;
  drag = null;
  dropped = null; // A drag that has ended, while the move that it made is on its way.
  advice = null;
  replay = null;
  trouble = null; // Why the server could not be asked.
  #sending = false;
  #timer = null;
  #left = new AbortController();

  /** A `fresh` table is dealt before the player's eyes, and if watched, starts by itself. */
  constructor(state, ladder, openTable, fresh) {
    this.rungs = ladder.opponents.filter((opponent) => opponent.strength);
    this.openTable = openTable;
    this.running = fresh;
    const { signal } = this.#left;
    for (const follow of [followPointer, followKeys, followTools]) follow(this, signal);
    this.#show(state, fresh ? "deal" : "none");
    focusNextStep(this);
    addEventListener("resize", () => drawCards(this, "none"), { signal });
  }

  leave() {
    this.#left.abort();
    clearTimeout(this.#timer);
    this.board.sprites.clear();
    $("#marks").replaceChildren();
  }

  get over() {
    return this.state.scene.mover === null;
  }

  /** Whether the near hand is the player's to handle. */
  get playable() {
    return !this.state.watched && !this.over;
  }

  get shedding() {
    return Boolean(this.choice("discard") ?? this.choice("gin"));
  }

  /** The rival's place on the ladder if the player has won the match, and otherwise -1. */
  get rungBeaten() {
    const { winner, watched, players } = this.state;
    return winner === 0 && !watched ? this.rungs.findIndex(({ id }) => id === players[1].id) : -1;
  }

  choice(kind) {
    return this.state.choices.find((move) => move.kind === kind);
  }

  discardOfPicked() {
    return this.state.choices.find((move) => move.kind === "discard" && move.card === this.picked);
  }

  draw(motion = "move") {
    return drawTable(this, motion);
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

  dismiss() {
    openDrawer(null);
    if (this.replay) this.endReplay();
    else this.pick(null);
  }

  showDrag(drag) {
    this.drag = drag;
    drawCards(this, "move");
  }

  /** Ends a drag: in the hand it reorders or draws, and above the hand it discards. Null calls it off. */
  async drop(drag) {
    this.dropped = drag;
    if (drag?.order && this.playable) {
      const moved = drag.order.some((card, index) => card !== this.board.row.cards[index]);
      if (moved) this.arrangement.reorder(this.state.scene.hands[0], drag.order);
    } else if (drag?.source) {
      if (drag.inHand) await this.play(this.choice(drag.source));
    } else if (drag && this.shedding) {
      this.picked = drag.card;
      await this.#discardPicked();
    }
    this.drag = this.dropped = null;
    if (!this.#left.signal.aborted) this.draw();
  }

  async play(move) {
    if (move && (await this.#send("move", { action: move.action }))) focusNextStep(this);
  }

  async deal() {
    if ((await this.#send("deal")) && !this.state.watched) focusNextStep(this);
  }

  step() {
    this.running = false;
    this.draw();
    return this.#proceed();
  }

  toggleRunning() {
    this.running = !this.running;
    this.draw();
    if (this.running) this.#proceed();
  }

  retry() {
    return this.trouble ? this.#refresh() : this.#send("advance");
  }

  openAnother(changes) {
    const { rules, players, watched } = this.state;
    return this.openTable({ rules, player: watched ? players[0].id : null, opponent: players[1].id, ...changes });
  }

  async askCoach() {
    if (!this.state.choices.length || this.advice || this.#sending) return;
    const advice = await this.#get("/advice");
    if (advice?.step !== this.state.step) return;
    this.advice = advice;
    this.draw();
  }

  async startReplay() {
    this.running = false;
    const review = await this.#get("/review");
    if (review?.step !== this.state.step) return;
    this.replay = new Replay(review.frames);
    this.draw("none");
    focusNextStep(this);
  }

  showFrame(frame) {
    this.replay.at = frame;
    this.draw();
  }

  endReplay() {
    this.replay = null;
    this.draw("none");
  }

  #proceed() {
    return this.over ? this.deal() : this.#send(this.state.thinking ? "wait" : "advance");
  }

  async #show(state, motion) {
    if (state.step !== this.state?.step) this.picked = this.advice = this.replay = null;
    // A card dropped to make this move is let go. One that is being rearranged during the rival's turn is not.
    if (this.dropped) this.drag = null;
    this.state = state;
    this.trouble = null;
    this.arrangement = new Arrangement(`${state.id} ${state.hand_number}`);
    if (this.rungBeaten >= 0) save({ beaten: [...new Set([...saved.beaten, state.players[1].id])] });
    const arrived = this.draw(motion);
    if (saved.alwaysCoach) this.askCoach();
    await arrived;
    if (state === this.state && !this.#left.signal.aborted) this.#schedule();
  }

  /** Agents move one step at a time, when asked, so that each move can be seen. */
  #schedule() {
    const { watched, finished, failure, thinking, scene } = this.state;
    if (thinking) return this.#proceed(); // It was asked before a reload.
    if (failure || finished || !(watched || scene.mover === 1)) return;
    const pause = PAUSE_MS[!watched ? "move" : this.over ? "watchedHand" : "watchedMove"];
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => (this.running || !watched) && this.#proceed(), pause / saved.speed);
  }

  /** Asks for a change, one at a time, and says whether it was made. */
  async #send(verb, body) {
    if (this.#sending) return false;
    clearTimeout(this.#timer);
    if (this.state.failure) {
      this.state.failure = null;
      this.draw();
    }
    this.#sending = true;
    const { id, step } = this.state;
    const request = call("POST", `tables/${id}/${verb}`, { step, ...body }, this.#left.signal);
    const reply = await request.catch((refusal) => refusal);
    this.#sending = false;
    if (reply instanceof Error) {
      // Another tab has moved at this table.
      await (reply.status === 409 ? this.#refresh() : this.#report(reply));
      return false;
    }
    if (verb === "move" && !saved.alwaysCoach) openDrawer(null);
    this.#show(reply, verb === "deal" ? "deal" : "move");
    return true;
  }

  async #refresh() {
    const state = await this.#get("");
    if (state) this.#show(state, "none");
  }

  #get(path) {
    const reply = call("GET", `tables/${this.state.id}${path}`, undefined, this.#left.signal);
    return reply.catch((refusal) => (refusal.status === 409 ? void this.#refresh() : this.#report(refusal)));
  }

  #report(refusal) {
    if (this.#left.signal.aborted) return;
    if (refusal.status === 404) {
      notify(refusal.message);
      location.replace("#");
    } else {
      this.trouble = refusal.message;
      this.draw();
    }
  }
}
