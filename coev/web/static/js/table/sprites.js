// The cards on the felt. Told where each should be, it slides and turns them from where they were.

import { cardArt } from "../art/cards.js";
import { h, setAttribute } from "../dom.js";
import { saved } from "../saved.js";

const SLIDE_MS = 340;
const EASING = "cubic-bezier(.25,.8,.3,1)";
const FLYING = 200; // Above every card at rest.
const lessMotion = matchMedia("(prefers-reduced-motion: reduce)");

// A card between two pixels would be blurred.
const transform = ({ x, y, turn = 0 }) => `translate(${Math.round(x)}px, ${Math.round(y)}px) rotate(${turn}deg)`;
const newCard = (card) => h("div.card", { "data-card": card }, h("div.sides", {}, cardArt(card)));

export class Sprites {
  #sprites = new Map();

  element(key) {
    return this.#sprites.get(key)?.element;
  }

  spot(key) {
    return this.#sprites.get(key)?.spot;
  }

  remove(key) {
    this.element(key)?.remove();
    this.#sprites.delete(key);
  }

  clear() {
    for (const { element } of this.#sprites.values()) element.remove();
    this.#sprites.clear();
  }

  /**
   * `holders` pairs each parent element with its spots, in reading order. A spot has a key, a card (null for a back),
   * x, y and z, and may have a turn, flags and attributes. `entrance` says where a new one comes from, and showing
   * which side. Resolves when all have arrived.
   */
  draw(holders, entrance, animate) {
    const moving = animate && !lessMotion.matches;
    const focused = document.activeElement;
    const before = this.#sprites;
    const journeys = [];
    const origins = new Map(holders.flatMap(([, spots]) => spots)
      .filter((spot) => !before.has(spot.key)).map((spot) => [spot.key, entrance(spot)]));
    this.#sprites = new Map();

    for (const [holder, spots] of holders) {
      const elements = spots.map((spot) => {
        const old = before.get(spot.key);
        const element = old?.element ?? newCard(spot.card);
        const origin = old ? old.spot : origins.get(spot.key);
        if (moving && origin && !spot.flags?.held && (!old || transform(origin) !== transform(spot))) {
          const airborne = origin.flags?.held || (old ? old.holder !== holder : !origin.inPlace);
          const start = old && element.getAnimations().length ? getComputedStyle(element).transform : transform(origin);
          journeys.push(() => travel(element, start, origin, spot, airborne));
        }
        if (!old || transform(origin) !== transform(spot)) element.getAnimations().forEach((motion) => motion.finish());
        dress(element, spot);
        this.#sprites.set(spot.key, { element, spot, holder });
        return element;
      });
      // Moving an element would drop a touch that is dragging it.
      const inOrder = elements.every((element, index) => holder.children[index] === element);
      if (!inOrder && !spots.some((spot) => spot.flags?.held && before.get(spot.key)?.holder === holder)) {
        holder.prepend(...elements);
      } else {
        holder.append(...elements.filter((element) => element.parentNode !== holder));
      }
    }
    for (const [key, { element }] of before) if (!this.#sprites.has(key)) element.remove();
    if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
    return Promise.allSettled(journeys.map((journey) => journey()));
  }
}

function dress(element, spot) {
  const flags = Object.keys(spot.flags ?? {}).filter((flag) => spot.flags[flag]);
  element.className = ["card", ...flags].join(" ");
  element.style.transform = transform(spot);
  element.style.zIndex = spot.flags?.held ? FLYING : spot.z;
  for (const name of ["role", "tabindex", "aria-label", "aria-pressed", "data-meld"]) {
    setAttribute(element, name, spot.attributes?.[name]);
  }
}

function travel(element, start, origin, spot, airborne) {
  const delay = (origin.delay ?? 0) / saved.speed;
  const timing = { duration: (airborne ? SLIDE_MS : 0.6 * SLIDE_MS) / saved.speed, delay, fill: "backwards" };
  const zIndex = airborne && !origin.delay ? FLYING : spot.z;
  const slide = element.animate([{ transform: start, zIndex }, { transform: transform(spot), zIndex }],
    { ...timing, easing: EASING });
  if (origin.card !== spot.card) turnOver(element.firstChild, origin.card, timing);
  return slide.finished;
}

/** The card narrows to an edge showing its old side, and widens showing the new. */
function turnOver(sides, oldSide, timing) {
  const cover = sides.appendChild(cardArt(oldSide));
  sides.animate({ transform: ["none", "scale(0, 1.06)", "none"] }, timing);
  const swap = cover.animate({ opacity: [1, 1, 0, 0], offset: [0, 0.5, 0.5, 1] }, { ...timing, fill: "both" });
  swap.onfinish = swap.oncancel = () => cover.remove();
}
