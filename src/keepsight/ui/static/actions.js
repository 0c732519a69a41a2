// What buttons, keys and the pointer can ask for.
import { post } from "./api.js";
import { $ } from "./dom.js";
import { lanes, LOST, stateAt, TRACKED } from "./lanes.js";
import { showMask, sketchMask } from "./masks.js";
import { change, model, nameOf, objectOf, on } from "./model.js";
import { complain, notify } from "./notices.js";
import { arrival, goTo, pause } from "./player.js";
import { command, edit, isSettled } from "./sync.js";
import { follow } from "./viewport.js";

export function choose(id) {
  if (id !== null && !objectOf(id)) return;
  change({ chosen: id, draft: null });
}

export function chooseAndShow(id) {
  choose(id);
  follow();
}

export function chooseNext(step) {
  const ids = model.state.objects.map(({ id }) => id);
  if (ids.length)
    chooseAndShow(ids.at((Math.max(ids.indexOf(model.chosen), -(step > 0)) + step) % ids.length));
}

// A box or a click is a correction where the object has a track.
async function place(id, frame, request) {
  const { draft } = model;
  const correction = stateAt(id, frame) >= TRACKED && stateAt(id, frame) <= LOST;
  const did = await edit({ ...request, id, frame, correction });
  if (did?.mask) await showMask(did);
  // Unless the user has moved on meanwhile.
  change({
    draft: model.draft === draft ? null : model.draft,
    chosen: did && model.chosen === id ? did.id : model.chosen,
  });
  return did;
}

export async function placeBox({ id, box, moves }) {
  await arrival();
  const request = { kind: "box", box: box.map((value) => Math.round(value * 100) / 100) };
  const [frame, replaces] = [model.shown, !moves && objectOf(id)?.keys[model.shown]?.box];
  if (!(await place(id, frame, request)) || !replaces) return;
  // Nothing in two boxes on one frame tells a second object from a second try.
  const action = async () => {
    await edit({ kind: "undo" });
    const did = await edit({ ...request, frame });
    if (did) choose(did.id);
  };
  notify(`Redrew ${nameOf(id)}.`, { offer: { title: "Make it a new object instead", action } });
}

// Clicks wait for each other, since the first one's answer says which object the next belongs to.
let clicks = Promise.resolve();
export function placeClick(point, avoid) {
  // Now, since the user may have moved on by this click's turn.
  const { wanted: frame, chosen } = model;
  clicks = clicks.then(async () => {
    const id = chosen ?? model.chosen;
    document.body.classList.add("waiting");
    const draft = { id, box: point, point: true };
    if (frame === model.wanted) change({ draft });
    if (segmenter.ready && !avoid && !objectOf(id)?.keys[frame]) sketchMask(frame, draft);
    const request = { kind: "click", point: point.map((value) => Math.round(value * 10) / 10), avoid };
    // Edits are sent in order, so all later ones would wait with this one for a download.
    if (segmenter.ready || (await segmenter.loading)) await place(id, frame, request);
    document.body.classList.remove("waiting");
  });
  return clicks;
}

// `loading` resolves to whether the model could be loaded.
export const segmenter = { ready: false, loading: null };

export function useTool(tool) {
  change({ tool, draft: null });
  if (tool === "click") return (segmenter.loading = loadSegmenter());
}

async function loadSegmenter() {
  try {
    await post(`segmenter/${model.shown}`);
    segmenter.ready = true;
    change({});
    return true;
  } catch (error) {
    change({ tool: "box", draft: null });
    complain(error);
    return false;
  }
}

// With the click tool, a frame is made ready once the user stays on it.
let readying;
on("moved", () => {
  clearTimeout(readying);
  if (model.tool === "click" && segmenter.ready)
    readying = setTimeout(() => post(`segmenter/${model.shown}`).catch(() => {}), 250);
});

// `kind` is absent, clear, afresh or correction.
export async function mark(kind) {
  pause();
  await arrival();
  const { chosen: id, shown: frame } = model;
  if (id === null) return notify("Choose an object first.");
  if (kind === "clear" && !objectOf(id).keys[frame])
    return notify(`There is no keyframe of ${nameOf(id)} here.`);
  const name = nameOf(id);
  if ((await edit({ kind, id, frame })) && !objectOf(id)) offerUndo(name);
}

export async function remove(id) {
  const name = nameOf(id);
  if (await edit({ kind: "remove", id })) offerUndo(name);
}

const offerUndo = (name) =>
  notify(`Removed ${name}.`, { offer: { title: "Undo", action: () => travel("undo") } });

export async function travel(kind) {
  const did = await edit({ kind });
  if (did === null) notify(`There is nothing to ${kind}.`);
  if (!did) return;
  notify(`${kind === "undo" ? "Undid" : "Redid"}: ${did.title}.`);
  choose(did.id ?? model.chosen);
  if (did.frame !== null) goTo(did.frame);
}

export function toggleRun() {
  if (model.state.run && !model.state.run.stopping) command("run/stop");
  else if (lanes.tracked && isSettled())
    notify(model.state.objects.length ? "All is tracked." : "Draw a box first.");
  else command("run/start");
}

// Go to the next of `places`, each { id, frame }, and round again after the last.
function visit(places, backward) {
  const sign = backward ? -1 : 1;
  const order = (a, b) => sign * (a.frame - b.frame || a.id - b.id);
  const here = { frame: model.wanted, id: model.chosen ?? -sign * Infinity };
  const next = places.sort(order).find((place) => order(place, here) > 0) ?? places[0];
  if (!next) return;
  chooseAndShow(next.id);
  goTo(next.frame);
  return next;
}

export function visitLook(backward) {
  const places = [...lanes.byId].flatMap(([id, { looks }]) => looks.map((look) => ({ ...look, id })));
  if (!visit(places, backward)) notify("Nothing needs a look.");
}

export function visitKeyframe(backward) {
  const objects = model.state.objects.filter(({ id }) => model.chosen === null || id === model.chosen);
  visit(
    objects.flatMap(({ id, keys }) => Object.keys(keys).map((frame) => ({ id, frame: +frame }))),
    backward,
  );
}

export const focusStage = () => $("stage").focus({ preventScroll: true });
