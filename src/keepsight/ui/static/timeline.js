// A lane for each object, with its confidence over time, its keyframes, and the playhead.
"use strict";

const timeline = $("timeline");
const RULER = 22, INSET = 28, END = 8;
const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(name);
// The lanes are drawn once for each change, and only the playhead for each move.
const lanes = document.createElement("canvas");

const laneHeight = () => (objectIds().length > 3 ? 26 : 46);
const frameWidth = () => (timeline.clientWidth - INSET - END) / model.video.count;
const leftOf = (frame) => INSET + frame * frameWidth();

function drawLanes() {
  const ids = objectIds();
  timeline.style.height = `${RULER + Math.max(ids.length, 1) * laneHeight()}px`;
  const pen = prepareCanvas(timeline);
  drawRuler(pen);
  for (const [place, id] of (ids.length ? ids : [null]).entries()) {
    const top = RULER + place * laneHeight(), height = laneHeight() - 4;
    pen.fillStyle = themeColour("--raised");
    pen.fillRect(INSET, top, leftOf(model.video.count) - INSET, height);
    if (id !== null) drawLane(pen, id, top, height);
  }
  Object.assign(lanes, { width: timeline.width, height: timeline.height });
  lanes.getContext("2d").drawImage(timeline, 0, 0);
}

function drawRuler(pen) {
  const least = 70 / frameWidth(), power = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  pen.fillStyle = themeColour("--quiet");
  for (let frame = 0; frame < model.video.count; frame += step) {
    const x = Math.round(leftOf(frame + 0.5));
    pen.fillRect(x, 4, 1, RULER - 8);
    pen.fillText(frame, x + 5, 10);
  }
}

function drawLane(pen, id, top, height) {
  // Each column of pixels shows its worst frame, so that no doubt hides in a long video. Lost is -1.
  const worst = new Float32Array(timeline.clientWidth).fill(Infinity), width = frameWidth();
  forEachRow(id, (frame, confidence, lost) => {
    const first = Math.floor(INSET + frame * width), last = Math.max(Math.floor(INSET + (frame + 1) * width), first + 1);
    for (let x = first; x < last; x++) worst[x] = Math.min(worst[x], lost ? -1 : confidence);
  });

  const doubtColour = themeColour("--doubt");
  worst.forEach((value, x) => {
    if (value === Infinity) return;
    const bar = value < 0 ? height : Math.max(value * height, 2);
    pen.fillStyle = value < 0 ? LOST_COLOUR : value < DOUBT ? doubtColour : colourOf(id);
    pen.globalAlpha = value < DOUBT ? 0.85 : id === model.chosen ? 0.4 : 0.2;
    pen.fillRect(x, top + height - bar, 1, bar);
    pen.globalAlpha = 1;
    pen.fillRect(x, top + height - bar, 1, 1.5);
  });

  const hatch = new Path2D(), pending = new Path2D();
  for (let x = 0; x < worst.length + height; x += 7) { hatch.moveTo(x, top); hatch.lineTo(x - height, top + height); }
  for (const { start, stop, rows } of model.stretches.filter((one) => one.id === id && !one.complete)) {
    for (let x = Math.floor(leftOf(start)); x < leftOf(stop); x++) if (!rows || worst[x] === Infinity) pending.rect(x, top, 1, height);
  }
  pen.save();
  pen.clip(pending);
  pen.fillStyle = "#161b2399";
  pen.fill(pending);
  pen.strokeStyle = "#98a3b366";
  pen.stroke(hatch);
  pen.restore();

  pen.fillStyle = colourOf(id);
  pen.fillText(id, 2, top + height / 2);
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000" });
  for (const frame of keyframesOf(id)) {
    const diamond = new Path2D(`M${leftOf(frame + 0.5)} ${top + height / 2 - 7}l7 7l-7 7l-7 -7z`);
    pen.fill(diamond);
    pen.stroke(diamond);
  }
}

function drawPlayhead() {
  const pen = prepareCanvas(timeline), x = leftOf(model.wanted + 0.5);
  pen.drawImage(lanes, 0, 0, timeline.clientWidth, timeline.clientHeight);
  pen.fillStyle = "#fff";
  pen.fillRect(x - 1, 0, 2, timeline.clientHeight);
  pen.fill(new Path2D(`M${x - 6} 0h12l-6 8z`));
}

const scrub = (event) => seek((event.offsetX - INSET) / frameWidth() - 0.5);

timeline.addEventListener("pointerdown", (event) => {
  announce("pause");
  timeline.setPointerCapture(event.pointerId);
  model.chosen = objectIds()[Math.floor((event.offsetY - RULER) / laneHeight())] ?? model.chosen;
  announce("changed");
  scrub(event);
});
timeline.addEventListener("pointermove", (event) => {
  if (timeline.hasPointerCapture(event.pointerId)) scrub(event);
});
