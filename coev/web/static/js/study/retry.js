// One of the player's mistakes, as a position to try again.

import { go } from "../address.js";
import { call } from "../api.js";
import { h, notify } from "../dom.js";
import { moveActions } from "../table/actions.js";
import { Felt } from "../table/felt.js";
import { lastTurn, question } from "../table/prompt.js";
import { counted, doWords } from "../words.js";
import { faulted, verdictBadges, verdictWords } from "./verdict.js";

export class Retry extends Felt {
  kind = "retry";
  playable = true;
  title = "Retry";
  #answer = null;
  #sending = false;

  /** `next` loads the mistake that is then first in line. */
  constructor(state, next, signal) {
    super(state, signal);
    this.next = next;
    this.begin("none");
  }

  get choices() {
    return this.#answer ? [] : this.state.choices;
  }

  get badges() {
    return verdictBadges(this.#answer?.verdict);
  }

  async play(move) {
    if (!move || this.#sending) return;
    const { id, hand_number: number, log } = this.state;
    this.#sending = true;
    const request = call("POST", `tables/${id}/hands/${number}/retry`, { step: log.length, action: move.action });
    this.#answer = await request.catch((refusal) => notify(refusal.message));
    this.#sending = false;
    this.picked = null;
    this.draw();
    this.focusNextStep();
  }

  prompt() {
    const task = `You went wrong here (${counted(this.state.left, "mistake")} left). `;
    if (!this.#answer) return [lastTurn(this.state), task, h("b", {}, question(this))];
    const { verdict, first } = this.#answer;
    const before = !faulted(verdict) && [" In the game you chose to ", doWords(first.played), "."];
    return [verdictWords(verdict, this.state.rules.game), before];
  }

  actions() {
    if (!this.#answer) return moveActions(this);
    const { id, hand_number: review, log } = this.state;
    return [
      { id: "review", words: "See the hand", key: "R", run: () => go({ table: id, review, move: log.length }) },
      { id: "next", words: "Next", style: "primary", key: "N", run: () => this.next() },
    ];
  }
}
