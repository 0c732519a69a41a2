// Draws the picture, with each object's mask, box and clicks.
import { $, colourOf, LOST_COLOUR, preparePen } from "./dom.js";
import { DOUBTFUL, LOST } from "./lanes.js";
import { model, on } from "./model.js";
import { estimateOf } from "./rows.js";
import { follow, room, toStage, view } from "./viewport.js";

const stage = $("stage");

function draw() {
  const pen = preparePen(stage, room());
  stage.dataset.frame = model.picture ? model.shown : "";
  if (!model.picture) return;
  const [{ video, objects }, { draft, chosen }, place] = [model.state, model, view()];
  const whole = toStage(place, [0, 0, video.width, video.height]);
  pen.drawImage(model.picture, ...whole);
  for (const { bounds, picture } of model.masks.values()) pen.drawImage(picture, ...toStage(place, bounds));
  for (const { id, label } of objects.toSorted((a, b) => (a.id === chosen) - (b.id === chosen))) {
    const estimate = estimateOf(id);
    if (!estimate.box || (draft?.id === id && draft.moves)) continue;
    const lost = estimate.state === LOST;
    const text = [id, label.slice(0, 40), remark(estimate, id === chosen)]
      .filter((part) => part !== "")
      .join("  ");
    const style = { dashed: lost || estimate.stale, handles: id === chosen && !lost && model.tool === "box" };
    drawBox(pen, toStage(place, estimate.box), lost ? LOST_COLOUR : colourOf(id), text, style);
    if (id === chosen) drawClicks(pen, place, estimate.key ?? {});
  }
  if (draft) drawDraft(pen, place, draft);
}

function remark({ key, state, stale, confidence }, chosen) {
  if (key) return "◆";
  if (stale) return "stale";
  if (state === LOST) return "lost";
  return chosen || state === DOUBTFUL ? `${Math.floor(100 * Math.min(confidence, 0.99))}%` : "";
}

function drawDraft(pen, place, { id, box, point, sketch }) {
  if (sketch) pen.drawImage(sketch.picture, ...toStage(place, sketch.bounds));
  if (point) return drawClicks(pen, place, { points: [box.slice(0, 2)] });
  const text = `${id ?? "New"}  ${Math.round(box[2])} × ${Math.round(box[3])}`;
  drawBox(pen, toStage(place, box), id === null ? "#fff" : colourOf(id), text, { handles: true });
}

function drawBox(pen, [x, y, w, h], colour, text, { dashed, handles }) {
  pen.setLineDash(dashed ? [6, 5] : []);
  // The dark edge keeps the box visible on any background.
  for (const [strokeStyle, lineWidth] of [
    ["#0008", 4],
    [colour, 2],
  ]) {
    Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(x, y, w, h);
  }
  pen.fillStyle = colour;
  for (const left of handles ? [x, x + w] : []) {
    for (const top of [y, y + h]) pen.fillRect(left - 3.5, top - 3.5, 7, 7);
  }
  const width = pen.measureText(text).width + 10;
  const [left, top] = [Math.min(x - 1, Math.max(room()[0], x + w) - width), y >= 22 ? y - 22 : y + h + 5];
  pen.beginPath();
  pen.roundRect(left, top, width, 17, 4);
  pen.fill();
  pen.fillStyle = "#000";
  pen.fillText(text, left + 5, top + 9.5);
}

function drawClicks(pen, place, { points = [], avoid = [] }) {
  pen.setLineDash([]);
  for (const [list, fillStyle] of [
    [points, "#fff"],
    [avoid, LOST_COLOUR],
  ]) {
    for (const point of list) {
      Object.assign(pen, { fillStyle, strokeStyle: "#000", lineWidth: 1.5 }).beginPath();
      pen.arc(...toStage(place, point), 4.5, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  }
}

// A frame is drawn at once. All else waits for the screen, since several changes often come together.
let due = false;
function drawSoon() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    draw();
  });
}

let followed = null;
on("moved", () => {
  // Not when the same frame only came again, sharper: that would undo a pan.
  if (followed !== model.shown) follow();
  followed = model.shown;
  draw();
});
let revision;
on("state", () => {
  if (revision !== model.state.revision) drawSoon();
  revision = model.state.revision;
});
// Not if a frame is on its way, which it would hold up.
on("local", () => (model.draft || (model.shown === model.wanted && !model.playing)) && drawSoon());
on("opened zoomed", drawSoon);
on("rows", () => model.playing || drawSoon());
