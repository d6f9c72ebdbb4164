// The link that gives a friend the other seat.

import { link } from "../address.js";
import { $, notify } from "../dom.js";

export function showInvitation({ state }) {
  $("#invitation").hidden = !state.awaits_friend;
  if (!state.awaits_friend) return;
  const field = $("#invitation input");
  field.value = new URL(link({ table: state.id }), location).href;
  $("#only-here").hidden = !/^(localhost|127\..*|\[::1\]|0\.0\.0\.0)$/.test(location.hostname);
  $("#invitation button").onclick = () => {
    field.select();
    // The newer call needs HTTPS, which a server on a home network does not have.
    if (document.execCommand("copy")) notify("The link is copied.");
  };
}
