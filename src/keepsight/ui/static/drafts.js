// A box or a click that waits for Enter: how the keyboard draws, and how a lost box is put back.
import { focusStage, placeBox, placeClick } from "./actions.js";
import { clamp } from "./dom.js";
import { change, model } from "./model.js";
import { arrival, pause } from "./player.js";
import { estimateOf } from "./rows.js";
import { follow, middle, toPicture, view } from "./viewport.js";

// In pixels of the screen: a new box's side, and an arrow key's step, with and without Alt.
const [SIDE, STEP, FINE_STEP] = [96, 8, 1];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export async function beginDraft() {
  pause();
  await arrival();
  const size = view().scale.map((scale) => SIDE / scale);
  const box = estimateOf(model.chosen).box ?? [
    ...toPicture(middle()).map((at, axis) => at - size[axis] / 2),
    ...size,
  ];
  const point = model.tool === "click";
  const start = point ? [box[0] + box[2] / 2, box[1] + box[3] / 2, 1, 1] : box;
  change({ draft: { id: model.chosen, box: within(start), point, moves: !point, open: true } });
  focusStage();
}

export function keepDraft(avoid = false) {
  const { draft } = model;
  change({ draft: { ...draft, open: false } });
  if (draft.point) placeClick(draft.box.slice(0, 2), avoid);
  else placeBox(draft);
}

// Returns whether the key was one of a draft's.
export function steerDraft({ key, shiftKey, altKey }) {
  if (key === "Enter") keepDraft(shiftKey);
  else if (key in ARROWS) {
    const box = [...model.draft.box];
    for (const [axis, sign] of ARROWS[key].entries()) {
      box[axis + (shiftKey && !model.draft.point ? 2 : 0)] +=
        (sign * (altKey ? FINE_STEP : STEP)) / view().scale[axis];
    }
    change({ draft: { ...model.draft, box: within(box) } });
    follow();
  } else return false;
  return true;
}

function within([x, y, w, h]) {
  const { width, height } = model.state.video;
  const least = model.tool === "click" ? 1 : 2;
  [w, h] = [clamp(w, least, width), clamp(h, least, height)];
  return [clamp(x, 0, width - w), clamp(y, 0, height - h), w, h];
}
