// Building the page. Text only ever enters it as text nodes, so no name or message can become markup.

export const $ = (selector) => document.querySelector(selector);

/** An element from "tag.class.class". Attributes named on… are listeners; those named --… are style properties. */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else setAttribute(element, key, value);
  }
  return fill(element, ...children);
}

/** Replaces the children. Arrays are flattened, and null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Like `fill`, but leaves the same words in place: a screen reader would say them again. */
export function refill(element, ...children) {
  const draft = h("div", {}, ...children);
  if (draft.textContent !== element.textContent) element.replaceChildren(...draft.childNodes);
}

const subjects = new WeakMap();

/** Whether `holder` last showed something else. Drawing the same again would lose the reader's place. */
export function changed(holder, ...subject) {
  const before = subjects.get(holder);
  subjects.set(holder, subject);
  return subject.some((part, index) => part !== before?.[index]);
}

export function setAttribute(element, key, value) {
  if (value == null) element.removeAttribute(key);
  else element.setAttribute(key, value);
}

/** Words for screen readers alone. */
export const spoken = (...words) => h("span.spoken", {}, ...words);

/** `drawing` is markup, so it must be the page's own. */
export function svg(viewBox, drawing) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  element.setAttribute("viewBox", viewBox);
  element.setAttribute("aria-hidden", "true");
  element.innerHTML = drawing;
  return element;
}

export const sentence = (words) => words[0].toUpperCase() + words.slice(1);

let noticeTimer;

export function notify(message) {
  $("#notice").textContent = sentence(message);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => $("#notice").replaceChildren(), 6000);
}
