// The picture: drawing, moving and resizing boxes, and zooming.
"use strict";

const stage = $("stage");
// The reach of a box's edge, and the least drag that counts, in screen pixels.
const GRIP = 6;
// `x` and `y` are the point of the picture at the stage's centre, as shares of its size.
const zoom = { factor: 1, x: 0.5, y: 0.5 };
let drag = null;

// Screen = picture * scale + offset. The two scales differ where pixels are not square.
function view() {
  const { width, height, pixelShape } = model.video, { clientWidth, clientHeight } = stage;
  const scaleY = zoom.factor * Math.min((clientWidth - 24) / (width * pixelShape), (clientHeight - 12) / height);
  const scaleX = scaleY * pixelShape;
  const offset = (share, room, size) =>
    size <= room ? (room - size) / 2 : clamp(room / 2 - share * size, room - size, 0);
  return { scaleX, scaleY, left: offset(zoom.x, clientWidth, width * scaleX), top: offset(zoom.y, clientHeight, height * scaleY) };
}

function pointOf(event) {
  const { scaleX, scaleY, left, top } = view(), bounds = stage.getBoundingClientRect();
  return [(event.clientX - bounds.left - left) / scaleX, (event.clientY - bounds.top - top) / scaleY];
}

// Pan so that `point` of the picture lies under the pointer.
function holdUnder(event, point) {
  const { scaleX, scaleY } = view(), bounds = stage.getBoundingClientRect();
  zoom.x = (point[0] - (event.clientX - bounds.left - bounds.width / 2) / scaleX) / model.video.width;
  zoom.y = (point[1] - (event.clientY - bounds.top - bounds.height / 2) / scaleY) / model.video.height;
}

// The box under a point, and which of its left, top, right and bottom edges a drag would move.
function gripAt([px, py]) {
  const { scaleX, scaleY } = view(), reach = (side) => GRIP / (side % 2 ? scaleY : scaleX);
  for (const id of objectIds().sort((a, b) => (b === model.chosen) - (a === model.chosen))) {
    const estimate = estimateAt(id, model.shown);
    if (!estimate || estimate.lost) continue;
    const [x, y, w, h] = estimate.box;
    const inside = [px - x, py - y, x + w - px, y + h - py];
    if (inside.some((distance, side) => distance < -reach(side))) continue;
    const edges = inside.map((distance, side) => distance < Math.min(reach(side), (side % 2 ? h : w) / 4));
    return { id, corners: [x, y, x + w, y + h], edges: edges.includes(true) ? edges : edges.fill(true) };
  }
  return null;
}

function cursorFor(grip) {
  if (!grip) return "crosshair";
  const [left, top, right, bottom] = grip.edges;
  return left && right ? "move" : `${top ? "n" : bottom ? "s" : ""}${left ? "w" : right ? "e" : ""}-resize`;
}

function draggedBox(point) {
  const limits = [model.video.width, model.video.height];
  const [x0, y0, x1, y1] = drag.corners.map((value, side) =>
    clamp(value + drag.edges[side] * (point[side % 2] - drag.from[side % 2]), 0, limits[side % 2]));
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

const drawsAnew = (event) => event.shiftKey || model.chosen === null;

stage.addEventListener("pointerdown", (event) => {
  if (!model.picture) return;
  announce("pause");
  stage.setPointerCapture(event.pointerId);
  const from = pointOf(event), under = gripAt(from);
  const fresh = { id: model.chosen, corners: [...from, ...from], edges: [false, false, true, true], fresh: true };
  drag = { ...((!drawsAnew(event) && under) || fresh), from, under, pan: event.button !== 0, frame: model.shown };
});

stage.addEventListener("pointermove", (event) => {
  if (!model.picture) return;
  const point = pointOf(event);
  if (!drag || drag.sent) {
    stage.style.cursor = cursorFor(drawsAnew(event) ? null : gripAt(point));
    return;
  }
  if (drag.pan) holdUnder(event, drag.from);
  else if (drag.box || Math.hypot(point[0] - drag.from[0], point[1] - drag.from[1]) * view().scaleY > GRIP / 2) {
    drag.box = draggedBox(point);
  }
  drawStage();
});

stage.addEventListener("pointerup", async () => {
  const done = drag;
  if (!done || done.sent) return;
  if (done.box && Math.min(done.box[2], done.box[3]) >= 2) {
    // A second box in one frame, away from the first, is a second object rather than a correction.
    const old = done.fresh && model.work.objects[done.id]?.keyframes[done.frame];
    const apart = old && [0, 1].some((i) => done.box[i] >= old[i] + old[i + 2] || old[i] >= done.box[i] + done.box[i + 2]);
    done.sent = true;
    await place(apart ? null : done.id, done.frame, done.box);
  } else if (!done.pan && done.under) model.chosen = done.under.id;
  if (drag === done) drag = null;
  announce("changed");
});

stage.addEventListener("pointercancel", () => { drag = null; });
stage.addEventListener("contextmenu", (event) => event.preventDefault());
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (!model.picture) return;
  const point = pointOf(event);
  zoom.factor = clamp(zoom.factor * Math.exp(-event.deltaY / 400), 1, 24);
  holdUnder(event, point);
  drawStage();
}, { passive: false });

function drawStage() {
  const pen = prepareCanvas(stage);
  if (!model.picture) return;
  const { scaleX, scaleY, left, top } = view();
  const onScreen = ([x, y, w, h]) => [left + x * scaleX, top + y * scaleY, w * scaleX, h * scaleY];
  pen.drawImage(model.picture, ...onScreen([0, 0, model.video.width, model.video.height]));
  for (const id of objectIds()) {
    const estimate = estimateAt(id, model.shown);
    if (!estimate || (drag?.box && !drag.fresh && drag.id === id)) continue;
    const colour = estimate.lost ? LOST_COLOUR : colourOf(id);
    const status = estimate.keyframe ? "◆" : estimate.lost ? "lost" : `${Math.round(100 * estimate.confidence)}%`;
    const text = [id, model.work.objects[id].label, status].filter((part) => part !== "").join("  ");
    drawBox(pen, onScreen(estimate.box), colour, text, estimate.lost, id === model.chosen && !estimate.lost);
  }
  if (drag?.box) {
    const size = `${Math.round(drag.box[2])} × ${Math.round(drag.box[3])}`;
    drawBox(pen, onScreen(drag.box), drag.id === null ? "#fff" : colourOf(drag.id), size, false, false);
  }
}

function drawBox(pen, [x, y, w, h], colour, text, dashed, handles) {
  pen.setLineDash(dashed ? [6, 5] : []);
  // The dark edge keeps the box visible on any background.
  for (const [style, width] of [["#0008", 4], [colour, 2]]) {
    Object.assign(pen, { strokeStyle: style, lineWidth: width });
    pen.strokeRect(x, y, w, h);
  }
  pen.fillStyle = colour;
  if (handles) for (const cx of [x, x + w]) for (const cy of [y, y + h]) pen.fillRect(cx - 3.5, cy - 3.5, 7, 7);
  const tagTop = y >= 24 ? y - 23 : y + h + 5;
  pen.roundRect(x - 1, tagTop, pen.measureText(text).width + 12, 18, 4);
  pen.fill();
  pen.beginPath();
  pen.fillStyle = "#000";
  pen.fillText(text, x + 5, tagTop + 10);
}
