// Keys. Most press whichever button on show claims them, so a key can never do what a click cannot.

import { $ } from "../dom.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

export function followKeys(table, signal) {
  function inHand(event) {
    const { cards } = table.board.row;
    const focused = document.activeElement.closest(".card.mine");
    const card = focused ? Number(focused.dataset.card) : null;
    if (["Enter", " "].includes(event.key) && focused) {
      if (!event.repeat) table.tap(card);
      return true;
    }
    if (!(event.key in STEPS) || !$(".card.mine")) return false;
    const from = cards.indexOf(card ?? table.picked);
    const to = from < 0 ? cards.length - 1 : (from + STEPS[event.key] + cards.length) % cards.length;
    if (event.shiftKey && focused) {
      table.drop({ order: cards.toSpliced(from, 1).toSpliced(to, 0, card) });
    } else {
      table.pick(cards[to]);
      table.board.sprites.element(`card-${cards[to]}`).focus();
    }
    return true;
  }

  function shortcut(event) {
    const name = event.key.length === 1 ? event.key.toUpperCase() : event.key;
    const claimants = [...document.querySelectorAll("#table [aria-keyshortcuts]")];
    const button = claimants.find((element) => element.ariaKeyShortcuts === name && !element.closest("[hidden]"));
    if (button && (!event.repeat || name in STEPS)) button.click();
    return Boolean(button);
  }

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || $("#rules").open) return;
    if (event.target.matches("input[readonly]")) return;
    if (event.target.matches("select") && event.key in STEPS) event.preventDefault(); // Up and down are enough there.
    else if (event.target.matches("select") && event.key.length > 1) return;
    if (event.key === "Escape") table.dismiss();
    else if (inHand(event) || shortcut(event)) event.preventDefault();
  }, { signal });
}
