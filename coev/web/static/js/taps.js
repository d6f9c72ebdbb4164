// The second half of a double tap must not press whatever has taken the place of the first one's button.

const SOON_MS = 500;
const NEAR = 30; // Pixels.

const control = (element) => element?.closest("button, a, .card");

export function guardTaps() {
  let last = null;
  addEventListener("click", (event) => {
    if (!event.detail) return; // From a key, or a script.
    const { timeStamp, clientX: x, clientY: y } = event;
    const again = last?.control?.matches("button, a") && timeStamp - last.timeStamp < SOON_MS;
    if (again && Math.hypot(x - last.x, y - last.y) < NEAR
      && control(document.elementFromPoint(last.x, last.y)) !== last.control) {
      event.stopPropagation();
      event.preventDefault();
    } else {
      last = { timeStamp, x, y, control: control(event.target) };
    }
  }, { capture: true });
}
