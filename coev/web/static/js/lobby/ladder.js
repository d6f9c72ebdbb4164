// The list of opponents, each with its measured strength.

import { emblem } from "../art/emblems.js";
import { $, fill, h, spoken } from "../dom.js";
import { saved } from "../saved.js";
import { counted, signed } from "../words.js";

const MEASURES = {
  points_per_hand: { title: "Points a hand against Gold", write: (value) => signed(value, 1) },
  win_rate: { title: "Hands won against Gold", write: (value) => `${(100 * value).toFixed(1)}%` },
};

export function showLadder(ladder, chosen) {
  const measure = MEASURES[ladder.measure];
  const rungs = ladder.opponents.filter((opponent) => opponent.strength);
  const guests = ladder.opponents.filter((opponent) => !opponent.strength);
  const bounds = rungs.flatMap((rung) => rung.strength.ci95);
  const [least, most] = [Math.min(...bounds), Math.max(...bounds)];
  const along = (value) => `${4 + (96 * (value - least)) / (most - least)}%`;

  function strength({ value, ci95: [low, high], games }) {
    return h("span.strength", {},
      h("span.gauge", { "--value": along(value), "--low": along(low), "--high": along(high) }),
      h("b", {}, spoken(`${measure.title}: `), measure.write(value)),
      h("small", {}, `${measure.write(low)} to ${measure.write(high)} · ${counted(games, "hand")}`));
  }

  const row = (opponent) =>
    h("label.rung", {},
      h("input", { type: "radio", name: "opponent", value: opponent.id, checked: opponent.id === chosen ? "" : null }),
      emblem(opponent.id),
      h("span.who", {},
        h("b", {}, opponent.title),
        opponent.sees_everything && h("span.tag.warning", {}, "Sees your cards"),
        ladder.match_to && saved.beaten.includes(opponent.id) && h("span.tag", {}, "Beaten"),
        h("small", {}, opponent.about)),
      opponent.strength ? strength(opponent.strength) : h("span.strength", {}, h("small", {}, "Not measured")));

  $("#measure").textContent = measure.title;
  $("#ladder-note").textContent = "Ranges are 95% intervals. Where two overlap, the order may be luck.";
  fill($("#ladder"), [...rungs.reverse(), ...guests].map(row));
}
