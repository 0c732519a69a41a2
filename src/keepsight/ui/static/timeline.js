// The lanes under the picture: each object's state over time, and scrubbing through it.
import { choose } from "./actions.js";
import { $, clamp, colourOf, preparePen } from "./dom.js";
import { ABSENT, confidenceOf, DOUBTFUL, lanes, LOST, TRACKED, UNTRACKED } from "./lanes.js";
import { model, on } from "./model.js";
import { goTo } from "./player.js";

const [LANE, BAR, RIGHT, SNAP, FEWEST_FRAMES] = [26, 16, 14, 5, 20];
const colours = {};
const theme = (name) => (colours[name] ??= getComputedStyle(document.body).getPropertyValue(`--${name}`));
// In the order of painting, so that a single bad frame shows among thousands of good ones.
const PAINTS = [
  [UNTRACKED, "untracked"],
  [ABSENT, "absent"],
  [TRACKED, "tracked"],
  [DOUBTFUL, "doubtful"],
  [LOST, "lost"],
];

// The frames on view, and where they lie.
const range = { start: 0, length: 1, left: 0, width: 1 };
const xOf = (frame) => range.left + ((frame - range.start) / range.length) * range.width;
const frameAt = ({ clientX }) =>
  range.start +
  ((clientX - $("ruler").getBoundingClientRect().left - range.left) / range.width) * range.length;

function show(start, length) {
  const { count } = model.state.video;
  range.length = clamp(length, Math.min(FEWEST_FRAMES, count), count);
  range.start = clamp(start, 0, count - range.length);
  draw();
}

export function spreadBy(times, frame = model.wanted) {
  const length = Math.max(range.length / times, FEWEST_FRAMES);
  show(frame - ((frame - range.start) * length) / range.length, length);
}

function draw() {
  const { objects } = model.state;
  $("lanes").style.height = `${Math.max(objects.length, 1) * LANE}px`;
  range.left = $("lanes").clientWidth < 600 ? 70 : 120;
  range.width = $("lanes").clientWidth - range.left - RIGHT;
  drawRuler(preparePen($("ruler")));
  const pen = preparePen($("lanes"));
  const paints = PAINTS.map(([state, name]) => [state, theme(name)]);
  if (!objects.length) {
    pen.fillStyle = theme("raised");
    pen.fillRect(range.left, (LANE - BAR) / 2, range.width, BAR);
  }
  for (const object of objects) {
    drawName(pen, object);
    pen.save();
    pen.beginPath();
    pen.rect(range.left - SNAP, 0, range.width + 2 * SNAP, LANE);
    pen.clip();
    drawStates(pen, object.id, paints);
    drawKeyframes(pen, object.keys);
    pen.restore();
    pen.translate(0, LANE);
  }
  placePlayhead();
}

function drawRuler(pen) {
  const least = (64 * range.length) / range.width;
  const step = Math.max(
    [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least) ?? 1,
    1,
  );
  Object.assign(pen, { fillStyle: theme("quiet"), font: "11px system-ui, sans-serif" });
  for (let frame = Math.ceil(range.start / step) * step; frame < range.start + range.length; frame += step) {
    pen.fillRect(Math.round(xOf(frame + 0.5)), 14, 1, 8);
    if (xOf(frame) < range.left + range.width - 24) pen.fillText(frame, xOf(frame + 0.5) + 5, 13);
  }
}

function drawName(pen, { id, label }) {
  if (id === model.chosen) {
    pen.fillStyle = "#ffffff12";
    pen.fillRect(0, 0, $("lanes").clientWidth, LANE);
  }
  pen.fillStyle = colourOf(id);
  pen.fillRect(12, LANE / 2 - 4, 8, 8);
  pen.fillStyle = theme(id === model.chosen ? "text" : "quiet");
  let text = `${id}  ${label}`.slice(0, 30).trim();
  while (pen.measureText(text).width > range.left - 34) text = `${text.slice(0, -2)}…`;
  pen.fillText(text, 26, LANE / 2 + 1);
}

function drawStates(pen, id, paints) {
  const { spans = [], codes } = lanes.byId.get(id) ?? {};
  const [stale, top] = [new Path2D(), (LANE - BAR) / 2];
  const visible = spans.filter(({ start, stop }) => stop > range.start && start < range.start + range.length);
  for (const [state, colour] of paints) {
    pen.fillStyle = colour;
    for (const span of visible.filter((one) => one.state === state)) {
      const left = Math.round(xOf(span.start));
      const width = Math.max(Math.round(xOf(span.stop)) - left, span.state > TRACKED ? 2 : 1);
      pen.fillRect(left, state === ABSENT ? LANE / 2 - 1 : top, width, state === ABSENT ? 2 : BAR);
      if (span.stale) stale.rect(left, top, Math.max(width, 4), BAR);
    }
  }
  if (id === model.chosen && codes) drawConfidence(pen, codes, visible, top);
  pen.fillStyle = hatching(pen);
  pen.fill(stale);
}

// The less sure the tracker is, the more of the bar is shaded.
function drawConfidence(pen, codes, spans, top) {
  const step = Math.ceil((2 * range.length) / range.width);
  pen.beginPath();
  for (const { start, stop } of spans.filter(({ state }) => state === TRACKED)) {
    const end = Math.min(stop, range.start + range.length);
    for (let frame = Math.max(start, Math.floor(range.start)); frame < end; frame += step) {
      const next = Math.min(frame + step, stop);
      const least = confidenceOf(Math.min(...codes.subarray(frame, next)));
      pen.rect(xOf(frame), top, xOf(next) - xOf(frame), (1 - least) * BAR);
    }
  }
  pen.fillStyle = "#0005";
  pen.fill();
}

let pattern;
function hatching(pen) {
  if (pattern) return pattern;
  const tile = new OffscreenCanvas(6, 6).getContext("2d");
  Object.assign(tile, { strokeStyle: theme("panel"), lineWidth: 2.2 });
  tile.stroke(new Path2D("M-1 7 7-1M-4 4 4-4M2 10 10 2"));
  return (pattern = pen.createPattern(tile.canvas, "repeat"));
}

const SIGNS = {
  plain: new Path2D("M0-6 6 0 0 6-6 0z"),
  correction: new Path2D("M-4.5 0a4.5 4.5 0 1 0 9 0 4.5 4.5 0 1 0-9 0"),
  absent: new Path2D("M-2-8h4v16h-4z"),
};

function drawKeyframes(pen, keys) {
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000a", lineWidth: 1 });
  for (const [frame, key] of Object.entries(keys)) {
    const sign = SIGNS[!key.box ? "absent" : key.correction ? "correction" : "plain"];
    pen.save();
    pen.translate(xOf(+frame + 0.5), LANE / 2);
    pen.fill(sign);
    pen.stroke(sign);
    pen.restore();
  }
}

function placePlayhead() {
  const x = xOf(model.wanted + 0.5);
  Object.assign($("playhead").style, {
    transform: `translateX(${x}px)`,
    visibility: x < range.left ? "hidden" : "",
  });
  $("timeline").ariaValueNow = model.wanted;
}

let [last, chosen, scrubbing, due] = [null, null, false, false];

function drawSoon() {
  if (due || !model.state?.video) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    draw();
  });
}

function keepUp() {
  const { wanted } = model;
  const outside = wanted < range.start || wanted >= range.start + range.length;
  if (wanted !== last && outside)
    show(wanted - range.length * (scrubbing ? +(wanted > range.start) : 0.2), range.length);
  last = wanted;
  placePlayhead();
  if (chosen === model.chosen) return;
  chosen = model.chosen;
  const top = model.state.objects.findIndex(({ id }) => id === chosen) * LANE;
  const scroller = $("scroller");
  if (top >= 0) scroller.scrollTop = clamp(scroller.scrollTop, top + LANE - scroller.clientHeight, top);
  drawSoon();
}

for (const canvas of [$("ruler"), $("lanes")]) {
  canvas.addEventListener("pointerdown", (event) => {
    const object = canvas === $("lanes") && model.state.objects[Math.floor(event.offsetY / LANE)];
    if (object) choose(object.id);
    if (event.offsetX < range.left - SNAP) return;
    canvas.setPointerCapture(event.pointerId);
    scrubbing = true;
    const keyframe = Object.keys(object?.keys ?? {}).find(
      (at) => Math.abs(xOf(+at + 0.5) - event.offsetX) <= SNAP,
    );
    goTo(+(keyframe ?? Math.floor(frameAt(event))));
  });
  canvas.addEventListener(
    "pointermove",
    (event) => scrubbing && event.movementX && goTo(Math.floor(frameAt(event))),
  );
  canvas.addEventListener("lostpointercapture", () => (scrubbing = false));
}

$("timeline").addEventListener(
  "wheel",
  (event) => {
    const across = event.shiftKey
      ? event.deltaY || event.deltaX
      : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    const scrolls = event.target === $("lanes") && $("scroller").scrollHeight > $("scroller").clientHeight;
    if (scrolls && !across && !event.ctrlKey) return;
    event.preventDefault();
    if (across) show(range.start + (across * range.length) / range.width, range.length);
    else spreadBy(Math.exp(-event.deltaY / 300), frameAt(event));
  },
  { passive: false },
);

let revision;
on("opened", () => {
  $("timeline").ariaValueMax = model.state.video.count - 1;
  show(0, Infinity);
});
on("state", () => {
  if (revision !== model.state.revision) drawSoon();
  revision = model.state.revision;
});
on("rows", drawSoon);
on("moved local", keepUp);
new ResizeObserver(drawSoon).observe($("lanes"));
