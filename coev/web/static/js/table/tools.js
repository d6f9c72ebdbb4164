// The controls that are not moves: speed, the order of the hand, and the panels, which on a phone are drawers.

import { $, setAttribute } from "../dom.js";
import { save, saved } from "../saved.js";

const drawerButtons = () => document.querySelectorAll("#tools [data-drawer]");

export function openDrawer(name) {
  setAttribute($("#panels"), "data-open", name);
  for (const button of drawerButtons()) button.ariaExpanded = String(button.dataset.drawer === name);
  const list = name && $(`#${name} .scroll`);
  if (list) list.scrollTop = list.scrollHeight;
}

export function followTools(table, signal) {
  function on(element, type, change) {
    element.addEventListener(type, () => {
      change(element);
      table.draw();
    }, { signal });
  }

  $("#speed").value = saved.speed;
  on($("#speed"), "change", ({ value }) => save({ speed: Number(value) }));
  on($("#group"), "click", () => table.arrangement.toggleGrouping());
  on($("#sort"), "click", () => table.arrangement.sort());
  on($("#close-drawer"), "click", () => openDrawer(null));
  for (const button of drawerButtons()) {
    on(button, "click", ({ dataset: { drawer }, ariaExpanded }) => openDrawer(ariaExpanded === "true" ? null : drawer));
  }
  openDrawer(null);
}

export function showTools({ arrangement, playable }) {
  $("#group").hidden = $("#sort").hidden = !playable;
  $("#group").ariaPressed = String(arrangement.grouped);
  $("#sort").textContent = arrangement.dragged ? "Sort" : saved.bySuit ? "By suit" : "By rank";
}
