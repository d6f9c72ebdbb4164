// A finished hand, move by move, with the coach's verdicts. Frame n is the table just before move n.

import { amend, goBack, place } from "../address.js";
import { $, fill, h } from "../dom.js";
import { Felt } from "../table/felt.js";
import { didWords } from "../words.js";
import { courseGraph, overview } from "./overview.js";
import { faulted, verdictBadges, verdictWords } from "./verdict.js";

export class Review extends Felt {
  kind = "review";
  playable = false;

  constructor(state, move, signal) {
    super(state, signal);
    this.faults = state.frames.flatMap((frame, at) => (faulted(frame.verdict) ? [at] : []));
    this.at = /^\d+$/.test(move) && move < state.frames.length ? Number(move) : null; // Null is the overview.
    fill($("#overview"), overview(this));
    this.begin("none");
  }

  get title() {
    return `Review of hand ${this.state.hand_number}`;
  }

  get frame() {
    return this.state.frames[this.at ?? 0];
  }

  get scene() {
    return this.frame.scene;
  }

  get badges() {
    return verdictBadges(this.frame.verdict);
  }

  show(at, motion = this.at === null ? "none" : "move") {
    this.at = at;
    amend({ ...place(), move: at });
    this.draw(motion);
  }

  draw(motion) {
    $("#felt").classList.toggle("covered", this.at === null);
    for (const holder of [$("#timeline"), $("#course")]) fill(holder, courseGraph(this));
    return super.draw(motion);
  }

  dismiss() {
    if (!super.dismiss()) this.#done();
  }

  #done() {
    goBack({ table: this.state.id });
  }

  prompt() {
    const { log, players, rules } = this.state;
    if (this.at === null) return null;
    const move = log[this.at];
    if (!move) return "The end of the hand.";
    const { verdict } = this.frame;
    const comment = verdict ? verdictWords(verdict, rules.game) : move.reasoning && h("q", {}, move.reasoning);
    return [players[move.seat].title, " ", didWords(move), ". ", comment];
  }

  actions() {
    const at = this.at ?? -1;
    const goTo = (frame) => frame in this.state.frames && (() => this.show(frame));
    const fault = this.faults.find((index) => index > at) ?? this.faults.find((index) => index !== at);
    const back = at === 0 ? () => this.show(null) : goTo(at - 1);
    return [
      { id: "back", words: "‹", label: "Previous move", key: "ArrowLeft", run: back },
      { id: "forward", words: "›", label: "Next move", key: "ArrowRight", run: goTo(at + 1) },
      !this.state.watched && { id: "fault", words: "Next fault", key: "F", run: goTo(fault) },
      { id: "done", words: "Done", style: "primary", key: "R", run: () => this.#done() },
    ];
  }
}
