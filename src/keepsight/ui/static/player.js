// Going to a frame, and playing. A frame's picture, boxes and masks always appear together.
import { get } from "./api.js";
import { $, clamp, sleep } from "./dom.js";
import { loadMasks } from "./masks.js";
import { announce, change, model, on } from "./model.js";
import { complain } from "./notices.js";
import { rowsFor } from "./rows.js";
import { halvings } from "./viewport.js";

// Frames on their way during playback, and how late one may be before the clock waits for it.
const AHEAD = 4;
const PATIENCE = 400;
// How long the user stays on a rough picture before it is worth a seek.
const DWELL = 150;

let [loading, shownHalvings] = [null, null];
// After a step, the next one in that direction: { frame, version, size, scene }.
let expected = null;

async function loadPicture(frame, size, rough) {
  const response = await get(`frames/${frame}`, { halvings: size, playing: Boolean(model.playing), rough });
  return { picture: await createImageBitmap(await response.blob()), rough: response.headers.has("X-Rough") };
}

async function load(frame, rough = !model.playing) {
  const [size, { key }] = [halvings(), model.state.video];
  const [found, masks] = await Promise.all([
    loadPicture(frame, size, rough),
    loadMasks(frame),
    rowsFor(frame),
  ]);
  return { frame, ...found, masks, size, key };
}

function show({ frame, picture, rough, masks, size, key }) {
  if (key !== model.state.video.key) return;
  model.picture?.close();
  Object.assign(model, { shown: frame, picture, rough, masks });
  shownHalvings = size;
  announce("moved");
}

export function goTo(frame) {
  const wanted = clamp(Math.round(frame), 0, model.state.video.count - 1);
  change({ playing: null, wanted, draft: wanted === model.shown ? model.draft : null });
  return arrival();
}

// Resolves once the wanted frame is shown. One loads at a time, so that scrubbing never queues up.
export function arrival() {
  return (loading ??= catchUp().finally(() => (loading = null)));
}

async function catchUp() {
  try {
    while (!model.playing && (!model.picture || model.shown !== model.wanted || shownHalvings > halvings())) {
      const [step, scene] = [model.wanted - model.shown, await loadWanted()];
      if (Math.abs(step) === 1) expect(scene.frame + step);
      // After a pause or a turn back, the frame that is on show must stay.
      if (!model.picture || scene.frame === model.wanted || model.shown !== model.wanted) show(scene);
    }
  } catch (error) {
    change({ wanted: model.shown });
    complain(error);
  }
}

// Apart from `arrival`, so that the next jump need not wait for it.
let sharpening = false;
async function sharpen() {
  if (sharpening) return;
  sharpening = true;
  try {
    while (model.rough && !model.playing) {
      const frame = model.shown;
      await sleep(DWELL);
      if (frame !== model.wanted) continue;
      const scene = await load(frame, false);
      if (model.rough && frame === model.shown) show({ ...scene, masks: model.masks });
    }
  } catch (error) {
    model.rough = false;
    complain(error);
  }
  sharpening = false;
}

function expect(frame) {
  if (!(frame in model.times)) return;
  const scene = sleep(0).then(() => load(frame));
  scene.catch(() => {});
  expected = { frame, size: halvings(), version: model.state.version, scene };
}

async function loadWanted() {
  const [frame, ready] = [model.wanted, expected];
  expected = null;
  if (ready?.frame !== frame || ready.size !== halvings()) return load(frame);
  const scene = await ready.scene;
  if (ready.version === model.state.version) return scene;
  const [masks] = await Promise.all([loadMasks(frame), rowsFor(frame)]);
  return { ...scene, masks };
}

export function pause() {
  if (model.playing) change({ playing: null, wanted: model.shown });
}

export async function togglePlay() {
  if (model.playing) return pause();
  await (model.wanted === model.state.video.count - 1 ? goTo(0) : arrival());
  const mine = {};
  change({ playing: mine, draft: null });
  await play(mine).catch(complain);
  if (model.playing === mine) pause();
}

async function play(mine) {
  const [{ times }, coming] = [model, []];
  let [next, due] = [model.shown + 1, performance.now()];
  const interval = (from, to) => (1000 * (times[to] - times[from])) / $("speed").value;
  while (model.playing === mine && (coming.length || next < times.length)) {
    while (coming.length < AHEAD && next < times.length) {
      coming.push(load(next));
      coming.at(-1).catch(() => {});
      // When behind, every other frame is left out. All must still be decoded, so more would gain little.
      next += performance.now() - due > PATIENCE / 3 && next < times.length - 2 ? 2 : 1;
    }
    const scene = await coming.shift();
    due = Math.max(due + interval(model.shown, scene.frame), performance.now() - PATIENCE);
    while (model.playing === mine && performance.now() < due) await new Promise(requestAnimationFrame);
    if (model.playing !== mine) return;
    model.wanted = scene.frame;
    show(scene);
  }
}

on("rows", async () => {
  const frame = model.shown;
  const masks = model.playing ? null : await loadMasks(frame).catch(() => null);
  if (masks && frame === model.shown) change({ masks });
});
on("moved local", sharpen);
on("zoomed", arrival);
on("opened", () => {
  expected = null;
  const [{ video, objects }, saved] = [model.state, JSON.parse(sessionStorage.place ?? "{}")];
  goTo(saved.key === video.key ? saved.frame : Number(Object.keys(objects[0]?.keys ?? { 0: null })[0]));
});
addEventListener("pagehide", () => {
  sessionStorage.place = JSON.stringify({ key: model.state?.video?.key, frame: model.wanted });
});
