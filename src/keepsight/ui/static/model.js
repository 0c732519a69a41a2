// What the page knows, and its requests to the server. The other scripts draw this and call these functions.
"use strict";

const TOKEN = new URLSearchParams(location.search).get("token");
const [LOST_COLOUR, ...COLOURS] = JSON.parse(document.body.dataset.colours);
const DOUBT = 0.5;
// A row from the server: frame, time, x, y, w, h, confidence, lost.
const ROW = 8;

const model = {
  video: null, work: null, stretches: [], progress: null,
  // By stretch. Those that an edit replaced stay on view in `outdated` until they are tracked again.
  rows: new Map(), outdated: [],
  // `wanted` runs ahead of `shown` while a picture loads. Boxes always belong to `shown`.
  wanted: 0, shown: 0, picture: null, time: 0,
  // null means that the next box starts a new object.
  chosen: null,
  undone: [], history: [],
};

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const colourOf = (id) => COLOURS[(id + COLOURS.length - 1) % COLOURS.length];
const objectIds = () => Object.keys(model.work.objects).map(Number);
const keyframesOf = (id) => Object.keys(model.work.objects[id].keyframes).map(Number);
const untracked = () => model.stretches.some((stretch) => !stretch.complete);
const announce = (name, detail) => dispatchEvent(new CustomEvent(name, { detail }));

async function request(method, path, query = {}, body = undefined) {
  const response = await fetch(`/api/${path}?${new URLSearchParams({ ...query, token: TOKEN })}`, {
    method, body: body && JSON.stringify(body), headers: { "Content-Type": "application/json" },
  }).catch(() => { throw new Error("Keepsight has stopped. Start it again: your work is saved."); });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

// Requests that read or change the state go one at a time, so that each builds on the last.
let queue = Promise.resolve();
function enqueue(job) {
  queue = queue.then(job).catch(async (error) => {
    announce("notice", error.message);
    await exchange("GET", "state").catch(() => {});
  });
  return queue;
}

let poll;
async function exchange(method, path, body) {
  const state = await (await request(method, path, {}, body)).json();
  const rows = new Map();
  for (const stretch of state.stretches) rows.set(stretch.key, await loadRows(stretch));
  if ((model.progress !== null || path === "track") && state.progress === null && state.notice) {
    announce("notice", state.notice);
  }
  const replaced = [...model.rows].filter(([key, { values }]) => !rows.has(key) && values.length).map(([, old]) => old);
  const outdated = [...replaced, ...model.outdated]
    .filter(({ id }) => state.stretches.some((stretch) => stretch.id === id && !stretch.complete))
    .sort((a, b) => a.values[0] - b.values[0]);
  Object.assign(model, state, { rows, outdated });
  if (!(model.chosen in model.work.objects)) model.chosen = null;
  clearTimeout(poll);
  if (model.progress !== null) poll = setTimeout(() => enqueue(() => exchange("GET", "state")), 200);
  announce("changed");
}

async function loadRows({ id, key, serial, rows }) {
  const known = model.rows.get(key);
  const old = known?.serial === serial ? known.values : new Float64Array();
  if (old.length >= rows * ROW) return { id, serial, values: old };
  const more = new Float64Array(await (await request("GET", `rows/${key}`, { skip: old.length / ROW })).arrayBuffer());
  const values = new Float64Array(old.length + more.length);
  values.set(old);
  values.set(more, old.length);
  return { id, serial, values };
}

function edit(change) {
  return enqueue(async () => {
    const before = model.work, work = structuredClone(before);
    change(work);
    await exchange("PUT", "work", work);
    model.history.push(before);
    model.undone = [];
  });
}

function travel(backward) {
  return enqueue(async () => {
    const [from, to] = backward ? [model.history, model.undone] : [model.undone, model.history];
    if (!from.length) return;
    const before = model.work;
    await exchange("PUT", "work", { ...from.at(-1), revision: before.revision });
    from.pop();
    to.push(before);
  });
}

// Give object `id` a box in `frame`. A null id makes a new object.
function place(id, frame, box) {
  return edit((work) => {
    model.chosen = id ?? Math.max(0, ...objectIds()) + 1;
    work.objects[model.chosen] ??= { label: "", keyframes: {} };
    work.objects[model.chosen].keyframes[frame] = box.map((value) => Math.round(value * 100) / 100);
  });
}

function rowsOnView({ id, key, rows }) {
  return rows ? [model.rows.get(key)] : model.outdated.filter((old) => old.id === id);
}

// An object in one frame, or null if it is not tracked there.
function estimateAt(id, frame) {
  const box = model.work.objects[id].keyframes[frame];
  if (box) return { box, confidence: 1, lost: false, keyframe: true };
  const stretch = model.stretches.find((one) => one.id === id && one.start <= frame && frame < one.stop);
  for (const { values } of stretch ? rowsOnView(stretch) : []) {
    // Rows are in order, but a stopped run may have left a hole in the middle.
    for (const at of [(frame - values[0]) * ROW, values.length - (values.at(-ROW) - frame + 1) * ROW]) {
      if (values[at] !== frame) continue;
      return { box: [...values.subarray(at + 2, at + 6)], confidence: values[at + 6], lost: values[at + 7] > 0 };
    }
  }
  return null;
}

function forEachRow(id, visit) {
  for (const stretch of model.stretches) {
    if (stretch.id !== id) continue;
    for (const { values } of rowsOnView(stretch)) {
      for (let at = 0; at < values.length; at += ROW) {
        if (stretch.start <= values[at] && values[at] < stretch.stop) visit(values[at], values[at + 6], values[at + 7] > 0);
      }
    }
  }
}

// The first frame of each doubtful spell. Spells less than half a second apart count as one.
function doubtsOf(id) {
  const starts = [];
  let last = -Infinity;
  forEachRow(id, (frame, confidence, lost) => {
    if (!lost && confidence >= DOUBT) return;
    if (frame - last > Math.max(model.video.fps / 2, 1)) starts.push(frame);
    last = frame;
  });
  return starts;
}

// One picture loads at a time, and always the newest wish, so that scrubbing never queues up.
let loading = null;
function seek(frame) {
  model.wanted = clamp(Math.round(frame), 0, model.video.count - 1);
  announce("moved");
  loading ??= loadPictures().finally(() => { loading = null; });
  return loading;
}

async function loadPictures() {
  try {
    while (!model.picture || model.shown !== model.wanted) {
      const frame = model.wanted;
      const response = await request("GET", `frames/${frame}`);
      const picture = await createImageBitmap(await response.blob());
      model.picture?.close();
      Object.assign(model, { picture, shown: frame, time: Number(response.headers.get("X-Time")) });
      announce("moved");
    }
  } catch (error) {
    model.wanted = model.shown;
    announce("notice", error.message);
    announce("moved");
  }
}

// Size a canvas for the screen's density, and return its context in CSS pixels.
function prepareCanvas(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}
