// The list of objects, with their labels.
import { choose, chooseAndShow, focusStage, remove } from "./actions.js";
import { $, colourOf, plural, write } from "./dom.js";
import { lanes } from "./lanes.js";
import { model, on } from "./model.js";
import { edit, isSaving } from "./sync.js";

// Once typing has paused this long, moving the pointer onto the picture gives the keys back to the page.
const PAUSE = 400;

const items = new Map();
let [typed, chosen] = [null, null];

function makeItem(id) {
  const item = $("object").content.firstElementChild.cloneNode(true);
  const [badge, input, cross] = item.children;
  item.style.setProperty("--colour", colourOf(id));
  item.dataset.id = badge.textContent = id;
  badge.ariaLabel = `Choose object ${id}`;
  input.ariaLabel = `Label of object ${id}`;
  cross.ariaLabel = cross.title = `Remove object ${id}`;
  item.onclick = () => chooseAndShow(id);
  input.onfocus = () => choose(id);
  input.onblur = () => (typed = null);
  input.oninput = () => {
    typed = performance.now();
    edit({ kind: "label", id, text: input.value });
  };
  cross.onclick = (event) => {
    event.stopPropagation();
    // The second half of a double click would land on the object that has moved up.
    if (event.detail < 2) remove(id);
  };
  return item;
}

function summary({ id, keys }) {
  const { unfinished = 1, looks = [] } = lanes.byId.get(id) ?? {};
  const status = unfinished ? "needs tracking" : looks.length ? `${looks.length} to check` : "no doubts";
  return `${plural(Object.keys(keys).length, "keyframe")} · ${status}`;
}

function show() {
  const { objects } = model.state;
  for (const [id, item] of items) {
    if (objects.some((object) => object.id === id)) continue;
    item.remove();
    items.delete(id);
  }
  // An item is never made again or moved, or the label that is being typed would lose the focus.
  for (const [place, object] of objects.entries()) {
    if (!items.has(object.id)) {
      items.set(
        object.id,
        $("objects").insertBefore(makeItem(object.id), $("objects").children[place] ?? null),
      );
    }
    const item = items.get(object.id);
    const [badge, input, , small] = item.children;
    // Setting even the same value has the item styled again.
    const pressed = `${item.classList.toggle("chosen", object.id === model.chosen)}`;
    if (badge.ariaPressed !== pressed) badge.ariaPressed = pressed;
    const editing = isSaving() || (typed && input === document.activeElement);
    if (!editing && input.value !== object.label) input.value = object.label;
    write(small, summary(object));
  }
  $("none").hidden = objects.length > 0;
  // Only the list scrolls: in a narrow window, the page would scroll away from the picture.
  if (chosen !== model.chosen && items.has(model.chosen)) {
    const [list, item] = [$("objects"), items.get(model.chosen)].map((one) => one.getBoundingClientRect());
    $("objects").scrollTop += Math.min(item.top - list.top, 0) + Math.max(item.bottom - list.bottom, 0);
  }
  chosen = model.chosen;
}

export const editLabel = () => items.get(model.chosen)?.querySelector("input").focus();

for (const area of [$("stage"), $("timeline")]) {
  area.addEventListener("pointerenter", () => typed && performance.now() - typed > PAUSE && focusStage());
}
on("state rows local saving", show);
