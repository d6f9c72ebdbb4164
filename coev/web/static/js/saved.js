// What this browser remembers between visits.

const KEY = "coev-play";
const FORMAT = "coev-play/1";
const DEFAULTS = {
  rules: "gin-standard",
  houseRules: { target: 100, bonuses: false, oklahoma: false },
  opponent: "random",
  speed: 1,
  grouped: true,
  bySuit: false,
  alwaysCoach: false,
  beaten: [], // Rungs that lost a match on a server which kept no games. It is only read.
  dragged: { hand: "", cards: [], grouped: true }, // The order that the player gave one hand.
};

function stored() {
  try {
    const found = JSON.parse(localStorage.getItem(KEY));
    return found?.format === FORMAT ? found : {};
  } catch {
    return {}; // Storage is switched off, or holds something else.
  }
}

export const saved = { ...DEFAULTS, ...stored() };

export function save(changes) {
  Object.assign(saved, changes);
  try {
    localStorage.setItem(KEY, JSON.stringify({ ...stored(), ...changes, format: FORMAT }));
  } catch {
    // The game works without storage, and forgets these at the next visit.
  }
}
