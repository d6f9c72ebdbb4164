// The list of opponents, each with its measured strength.

import { emblem } from "../art/emblems.js";
import { $, fill, h, spoken } from "../dom.js";
import { counted, signed } from "../words.js";

const MEASURES = {
  points_per_hand: { title: "Points a hand against Gold", write: (value) => signed(value, 1) },
  win_rate: { title: "Hands won against Gold", write: (value) => `${(100 * value).toFixed(1)}%` },
};

/** `elsewhere` are the host's agents that play `only` the other rules. */
export function showLadder(ladder, { chosen, beaten, elsewhere }) {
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
    h(opponent.only ? "label.rung.elsewhere" : "label.rung", {},
      h("input", { type: "radio", name: "opponent", value: opponent.id, checked: opponent.id === chosen ? "" : null }),
      emblem(opponent.id),
      h("span.who", {},
        h("b", {}, opponent.title),
        opponent.sees_everything && h("span.tag.warning", {}, "Sees your cards"),
        opponent.only && h("span.tag.plain", {}, `${opponent.only} rules`),
        beaten.includes(opponent.id) && h("span.tag", {}, "Beaten"),
        h("small", {}, opponent.about)),
      opponent.strength ? strength(opponent.strength) : h("span.strength", {}, h("small", {}, "Not measured")));

  $("#measure").textContent = measure.title;
  $("#ladder-note").textContent = "Ranges are 95% intervals. Where two overlap, the order may be luck.";
  fill($("#ladder"), [...guests, ...elsewhere, ...rungs.reverse()].map(row));
}

/** The rules that an agent learned, and whether these `rules` are others. */
export function trainingWords({ title, trained_rules: learned }, { game, target, oklahoma }) {
  if (!learned) return `${title} is no network, so it was not trained for any one set of rules.`;
  if (game === "gin") return `${title} was trained for the benchmark's rules.`;
  const { match_to: goal, knock_limit: limit = 10 } = learned;
  const unlearned = [goal && goal !== target && `a match to ${target}`, oklahoma && "Oklahoma"].filter(Boolean);
  return [
    `${title} was trained for ${goal ? `matches to ${goal}` : "single hands"}`,
    limit === 10 ? "." : `, knocking on ${limit} or less.`,
    unlearned.length > 0 && h("b", {}, ` It has never played ${unlearned.join(" or ")}.`),
  ];
}
