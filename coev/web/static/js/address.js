// The address says what is on show, as in #table=ID&review=2&move=7. So a reload and the Back button find their place.

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** A part whose value is null is left out, and one whose value is "" is only named. */
export function link(parts) {
  const kept = Object.entries(parts).filter(([, value]) => value != null);
  return `#${new URLSearchParams(kept)}`.replace(/=(?=&|$)/g, "");
}

export const go = (parts) => location.assign(link(parts));

/** Changes the address, and neither the screen nor what Back does. */
export const amend = (parts) => history.replaceState(history.state, "", link(parts));

/** Notes whether the entry before this one in the browser's history is this page's too. */
export function arrive(fromThisPage) {
  if (history.state === null) history.replaceState({ fromThisPage }, "");
}

/** As Back does, unless that would leave the page. */
export function goBack(otherwise) {
  if (history.state?.fromThisPage) return history.back();
  amend(otherwise);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
