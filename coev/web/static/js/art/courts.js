// The upper half of a jack, queen or king. The card turns it over for the lower half.

const GOLD = "#dda838";
const INK = "#232733";
const SKIN = "#f7dcb9";
const LINEN = "#fdf6e3";

const shape = (fill, path) => `<path fill="${fill}" d="${path}"/>`;
const dot = (fill, x, y, radius) => `<circle fill="${fill}" cx="${x}" cy="${y}" r="${radius}"/>`;
const line = (stroke, width, path) =>
  `<path fill="none" stroke="${stroke}" stroke-width="${width}" stroke-linecap="round" d="${path}"/>`;

const HEAD = shape(SKIN, "M41.5 27H58.5V37C58.5 43 54.5 47 50 47C45.5 47 41.5 43 41.5 37Z");
const EYES = dot(INK, 46.3, 34, 1.05) + dot(INK, 53.7, 34, 1.05) + line("#c99a6b", 0.9, "M50 34.5V38H51");

const robe = (main, second) =>
  shape(main, "M26 70.2V63C26 54 36 50 44 48H56C64 50 74 54 74 63V70.2Z") +
  shape(second, "M40 49.2L44 48H56L60 49.2L54 70.2H46Z") +
  line(GOLD, 1.6, "M40 50L46 69.4M60 50L54 69.4") +
  dot(GOLD, 50, 62, 1.4) +
  line(GOLD, 1.2, "M31 61L36 66M34 57L38.5 61.5");

const jack = (main, second) =>
  shape("#a8672c", "M39.5 26H60.5C62 33 63.5 38 62 42H38C36.5 38 38 33 39.5 26Z") +
  robe(main, second) +
  shape(LINEN, "M44 44H56L59 49L53 54L50 50L47 54L41 49Z") +
  HEAD +
  shape(GOLD, "M55 21C56 13 63 9 71 10C69 17 64 22 55 23Z") +
  shape(main, "M36 26C35 19 45 16 53 17.5C60 18.5 63 22 62 27Z") +
  shape(second, "M38.5 25H61.5V29H38.5Z") +
  EYES +
  line("#a9513f", 1, "M47.5 41.5Q50 43 52.5 41.5");

const queen = (main, second) =>
  shape("#8a4b22", "M40 25H60C65 32 62 40 67 52H33C38 40 35 32 40 25Z") +
  robe(main, second) +
  shape(SKIN, "M46.5 44H53.5V48L57 49C55 57 45 57 43 49L46.5 48Z") +
  [46, 48, 50, 52, 54].map((x) => dot(GOLD, x, 52.5 - (x - 50) ** 2 / 7, 1)).join("") +
  HEAD +
  shape("#8a4b22", "M41 26H59V34C56 32 52 30 50 27.5C48 30 44 32 41 34Z") +
  shape(GOLD, "M40.5 27L38 17.5L45 21.5L50 14L55 21.5L62 17.5L59.5 27Q50 24.5 40.5 27Z") +
  dot(main, 50, 12.5, 2) + dot(main, 37.5, 16.5, 1.5) + dot(main, 62.5, 16.5, 1.5) +
  EYES +
  shape("#c2303a", "M47.3 41.6Q50 40 52.7 41.6Q50 44.2 47.3 41.6Z");

const king = (main, second) =>
  shape("#aab0bb", "M39.5 26H60.5C62 33 62 39 65 45H35C38 39 38 33 39.5 26Z") +
  robe(main, second) +
  HEAD +
  shape("#d5d9e0", "M41.5 36C44 42 47 39 50 39.3C53 39 56 42 58.5 36C60 46 55 52 50 57C45 52 40 46 41.5 36Z") +
  shape(GOLD, "M39 28L36 13L43.5 19L50 10L56.5 19L64 13L61 28Z") +
  line(main, 2, "M40 24.6H60") +
  dot(second, 50, 18.5, 1.7) +
  EYES +
  line("#8d5a4a", 1.1, "M47.8 43H52.2");

export function courtFigure(rank, red) {
  const colours = red ? ["#c2303a", "#2c4a7c"] : ["#2c4a7c", "#c2303a"];
  return [jack, queen, king][rank - 10](...colours);
}
