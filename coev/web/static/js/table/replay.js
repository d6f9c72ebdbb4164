// A finished hand, move by move, with the coach's verdicts. Frame n is the table just before move n.

import { $, fill, h } from "../dom.js";
import { counted } from "../words.js";

export class Replay {
  constructor(frames) {
    this.frames = frames;
    this.differences = frames.flatMap((frame, index) => (frame.verdict?.differs ? [index] : []));
    this.at = 0;
  }

  get frame() {
    return this.frames[this.at];
  }

  /** After the last comes the first again. */
  get nextDifference() {
    return this.differences.find((index) => index > this.at) ?? this.differences.find((index) => index !== this.at);
  }

  get tally() {
    const choices = this.frames.filter((frame) => frame.verdict).length;
    return `You and Ace differed on ${this.differences.length} of ${counted(choices, "choice")}.`;
  }

  get badges() {
    const { verdict } = this.frame;
    if (!verdict) return [];
    const ace = { move: verdict.best, words: "Ace", tone: "best" };
    return verdict.differs ? [ace, { move: verdict.yours, words: "You", tone: "other" }] : [ace];
  }
}

export function showTimeline(replay, showFrame) {
  $("#timeline").hidden = !replay;
  fill($("#timeline"), replay?.frames.map(({ verdict }, index) => {
    const classes = [verdict && (verdict.differs ? "differs" : "agrees"), index === replay.at && "current"];
    return h(["span", ...classes.filter(Boolean)].join("."), { onclick: () => showFrame(index) });
  }));
}
