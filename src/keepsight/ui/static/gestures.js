// The pointer on the picture: drawing, moving and resizing boxes, clicking on objects, zooming and panning.
import { choose, focusStage, placeBox, placeClick } from "./actions.js";
import { $, clamp } from "./dom.js";
import { LOST } from "./lanes.js";
import { change, model } from "./model.js";
import { pause } from "./player.js";
import { estimateOf } from "./rows.js";
import { hold, toPicture, view, zoomBy } from "./viewport.js";

// The reach of a box's edge, and the least drag that counts, in pixels of the screen.
const [GRIP, LEAST_DRAG] = [6, 4];

const stage = $("stage");
let drag = null;

export const isDragging = () => drag !== null;

export function cancelDrag() {
  drag = null;
  change({ draft: null });
}

function spotOf({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

const limits = () => [model.state.video.width, model.state.video.height];

// The box under a point, and which of its left, top, right and bottom edges a drag would move.
function gripAt([px, py]) {
  const { scale } = view();
  const shown = model.state.objects.map(({ id }) => ({ id, ...estimateOf(id) })).filter(({ box }) => box);
  const rank = ({ id, state, box }) => [state === LOST, id !== model.chosen, box[2] * box[3]];
  shown.sort((a, b) => rank(a).reduce((order, value, place) => order || value - rank(b)[place], 0));
  for (const { id, box, state, open } of model.draft?.open ? [model.draft, ...shown] : shown) {
    const [x, y, w, h] = box;
    const inside = [px - x, py - y, x + w - px, y + h - py].map((length, side) => length * scale[side % 2]);
    if (inside.some((length) => length < -GRIP)) continue;
    const edges = inside.map(
      (length, side) => length < Math.min(GRIP, (box[2 + (side % 2)] * scale[side % 2]) / 4),
    );
    // A lost box is only a guess, and may lie in the way by chance. So what becomes of it has to be confirmed.
    const waits = open || state === LOST;
    return {
      id,
      corners: [x, y, x + w, y + h],
      edges: edges.includes(true) ? edges : edges.fill(true),
      moves: true,
      waits,
    };
  }
  return null;
}

const gripFor = (event) =>
  event.shiftKey || (model.chosen === null && !model.draft?.open) || model.tool === "click"
    ? null
    : gripAt(toPicture(spotOf(event)));

function cursorFor(grip) {
  if (!grip) return "";
  const [left, top, right, bottom] = grip.edges;
  return left && right ? "move" : `${top ? "n" : bottom ? "s" : ""}${left ? "w" : right ? "e" : ""}-resize`;
}

function draggedBox(point) {
  const [x0, y0, x1, y1] = drag.corners.map((value, side) =>
    clamp(value + drag.edges[side] * (point[side % 2] - drag.from[side % 2]), 0, limits()[side % 2]),
  );
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

stage.addEventListener("pointerdown", (event) => {
  if (!model.picture || !event.isPrimary) return;
  pause();
  focusStage();
  const [start, grip] = [spotOf(event), gripFor(event)];
  // That box belongs to a frame which is about to go.
  if (grip && event.button === 0 && model.shown !== model.wanted) return;
  stage.setPointerCapture(event.pointerId);
  const from = toPicture(start);
  const fresh = { id: model.chosen, corners: [...from, ...from], edges: [false, false, true, true] };
  drag = { ...(grip ?? fresh), start, from, pans: event.button !== 0, moved: false };
});

stage.addEventListener("pointermove", (event) => {
  if (!model.picture || !event.isPrimary) return;
  if (!drag) {
    stage.style.cursor = cursorFor(gripFor(event));
    return;
  }
  const spot = spotOf(event);
  drag.moved ||= Math.hypot(spot[0] - drag.start[0], spot[1] - drag.start[1]) >= LEAST_DRAG;
  if (!drag.moved) return;
  if (drag.pans) hold(drag.from, spot);
  else change({ draft: { id: drag.id, box: draggedBox(toPicture(spot)), moves: drag.moves } });
});

stage.addEventListener("pointerup", (event) => {
  const [done, { draft }] = [drag, model];
  drag = null;
  if (!done || (done.moved && done.pans)) return;
  if (!done.moved) return click(done.from, event.shiftKey || event.altKey || event.button === 2);
  if (!draft || Math.min(...draft.box.slice(2)) < 2) return change({ draft: null });
  if (done.moves) change({ chosen: done.id, draft: { ...draft, open: done.waits } });
  if (!done.waits) placeBox(draft);
});

function click(point, avoid) {
  if (model.tool === "click") {
    if (point.every((value, axis) => value >= 0 && value < limits()[axis] - 0.05)) placeClick(point, avoid);
  } else if (!model.draft?.open) {
    const under = gripAt(point);
    if (under) choose(under.id);
  }
}

stage.addEventListener("pointercancel", cancelDrag);
stage.addEventListener("contextmenu", (event) => event.preventDefault());
stage.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    if (model.picture && !drag) zoomBy(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), spotOf(event));
  },
  { passive: false },
);
