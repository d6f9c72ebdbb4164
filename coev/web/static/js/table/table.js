// A game in play: it holds what the server last said, sends the player's moves, and prompts the agents for theirs.

import { go, link } from "../address.js";
import { call } from "../api.js";
import { $, notify } from "../dom.js";
import { saved } from "../saved.js";
import { showActions, tableActions } from "./actions.js";
import { adviceBadges, followCoach, showCoach } from "./coach.js";
import { Felt } from "./felt.js";
import { showInvitation } from "./invitation.js";
import { tablePrompt } from "./prompt.js";
import { showSheet } from "./records.js";
import { showShowdown } from "./showdown.js";
import { openDrawer } from "./tools.js";

const PAUSE_MS = { move: 280, watchedMove: 520, watchedHand: 5000, reconnect: 3000 };

export class Table extends Felt {
  kind = "game";
  advice = null;
  trouble = null; // Why the server could not be asked.
  #sending = false;
  #timer = null;
  #listening = new AbortController();
  #heardAt = performance.now();

  /** A `fresh` table is dealt before the player's eyes, and if watched, starts by itself. */
  constructor(state, ladder, openTable, fresh, signal) {
    super(state, signal);
    this.rungs = ladder.opponents.filter((opponent) => opponent.strength);
    this.openTable = openTable;
    this.running = fresh;
    const clock = setInterval(() => this.secondsThinking && showActions(this.actions()), 1000);
    signal.addEventListener("abort", () => {
      clearInterval(clock);
      this.#rest();
    });
    document.addEventListener("visibilitychange", () => document.hidden || this.#refresh(), { signal });
    followCoach(this, signal);
    this.#follow(this.begin(fresh ? "deal" : "none"));
  }

  get title() {
    return `Hand ${this.state.hand_number}`;
  }

  get over() {
    return this.scene.mover === null;
  }

  get playable() {
    return !this.state.watched && !this.over;
  }

  get forTwo() {
    return this.state.players[1].id === "friend";
  }

  get badges() {
    return this.advice ? adviceBadges(this.advice) : [];
  }

  get secondsThinking() {
    const { thinking } = this.state;
    return thinking === null ? null : Math.round(thinking + (performance.now() - this.#heardAt) / 1000);
  }

  prompt() {
    return tablePrompt(this);
  }

  actions() {
    return tableActions(this);
  }

  async draw(motion) {
    if (this.signal.aborted) return;
    $("#table").dataset.step = this.state.step;
    $("#felt").classList.toggle("settled", this.over || this.state.awaits_friend);
    for (const show of [showShowdown, showInvitation, showCoach, showSheet]) show(this);
    await super.draw(motion);
  }

  async play(move) {
    if (!move || !(await this.#send("move", { step: this.state.step, action: move.action }, true))) return;
    if (!saved.alwaysCoach) openDrawer(null);
    this.focusNextStep();
  }

  async deal() {
    const dealt = await this.#send(`hands/${this.state.hand_number}/next`, {}, !this.state.watched);
    if (dealt && !this.state.watched) this.focusNextStep();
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
    return this.trouble ? this.#refresh() : this.#proceed();
  }

  stopWaiting() {
    return this.#send("stop", {});
  }

  carryOn() {
    return this.#send("carry-on", {});
  }

  review() {
    go({ table: this.state.id, review: this.state.hand_number });
  }

  openAnother(changes) {
    const { id, rules, players, watched } = this.state;
    if (this.forTwo) return this.openTable({}, `tables/${id}/rematch`);
    return this.openTable({ rules, player: watched ? players[0].id : null, opponent: players[1].id, ...changes });
  }

  async askCoach() {
    if (!this.choices.length || this.forTwo || this.advice || this.#sending) return;
    const advice = await this.#get("/advice");
    if (advice?.step !== this.state.step) return;
    this.advice = advice;
    this.draw();
  }

  #proceed() {
    if (this.state.thinking !== null) return;
    return this.over ? this.deal() : this.#send("advance", { step: this.state.step });
  }

  #show(state, motion) {
    const before = this.state;
    if (state.step < before.step) return; // An answer that was overtaken.
    if (state.step !== before.step) this.picked = this.advice = null;
    // A card dropped to make this move is let go. One that is being rearranged during the rival's turn is not.
    if (this.dropped) this.drag = null;
    [this.state, this.trouble, this.#heardAt] = [state, null, performance.now()];
    if (state.sheet.length > before.sheet.length && !state.watched) {
      // So that the review and the history are ready. They ask again if this fails.
      call("GET", `tables/${state.id}/hands/${state.sheet.length}`).catch(() => {});
    }
    this.#follow(this.draw(state.hand_number === before.hand_number ? motion : "deal"));
  }

  /** Waits for a friend or a thinking agent. Otherwise agents move one step at a time, so that each can be seen. */
  async #follow(cardsAtRest) {
    const { state } = this;
    const { watched, finished, failure, thinking, given_up_by: quitter, scene } = state;
    if (saved.alwaysCoach) this.askCoach();
    await cardsAtRest;
    if (state !== this.state || this.signal.aborted || this.#sending) return;
    this.#rest();
    if (this.forTwo || thinking !== null) return this.#listen();
    if (failure || finished || quitter !== null || !(watched || scene.mover === 1)) return;
    const pause = PAUSE_MS[!watched ? "move" : this.over ? "watchedHand" : "watchedMove"];
    this.#timer = setTimeout(() => (this.running || !watched) && this.#proceed(), pause / saved.speed);
  }

  /** A hidden tab does not, since a browser holds only six requests open to one server. */
  async #listen() {
    if (document.hidden) return;
    const { signal } = (this.#listening = new AbortController());
    const state = await this.#get(`/after/${this.state.step}`, signal);
    if (state && !signal.aborted) this.#show(state, "move");
  }

  #rest() {
    clearTimeout(this.#timer);
    this.#listening.abort();
  }

  /** Asks for a change, one at a time, and says whether it was made. If it is the `player`'s own, they are told. */
  async #send(verb, body, player = false) {
    if (this.#sending) return false;
    this.#rest();
    if (this.state.failure) {
      this.state.failure = null;
      this.draw();
    }
    this.#sending = true;
    const reply = await call("POST", `tables/${this.state.id}/${verb}`, body, this.signal).catch((refusal) => refusal);
    this.#sending = false;
    if (!(reply instanceof Error)) this.#show(reply, "move");
    else if (reply.status !== 409) this.#report(reply);
    else if ((await this.#refresh()) && player) notify("This tab was behind, so nothing was played. It has caught up.");
    return !(reply instanceof Error);
  }

  async #refresh() {
    const state = await this.#get("");
    if (state) this.#show(state, "none");
    return state;
  }

  #get(path, signal = this.signal) {
    return call("GET", `tables/${this.state.id}${path}`, undefined, signal).catch((refusal) => {
      if (refusal.status === 409) this.#refresh();
      else if (!signal.aborted) this.#report(refusal);
    });
  }

  #report(refusal) {
    if (this.signal.aborted) return;
    if (refusal.status === 404) {
      notify(refusal.message);
      location.replace(link({}));
    } else {
      this.trouble = refusal.message;
      this.draw();
      this.#rest();
      if (this.forTwo) this.#timer = setTimeout(() => this.#refresh(), PAUSE_MS.reconnect);
    }
  }
}
