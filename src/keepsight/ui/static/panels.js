// The controls around the picture.
import * as actions from "./actions.js";
import { $, clock, make, plural, write } from "./dom.js";
import { keepDraft } from "./drafts.js";
import { showExport } from "./exporting.js";
import { awaitsModel, describe, hint, progress } from "./hints.js";
import { ABSENT, lanes } from "./lanes.js";
import { change, model, nameOf, on } from "./model.js";
import { goTo, togglePlay } from "./player.js";
import { estimateOf } from "./rows.js";
import { edit, isSaving, isSettled } from "./sync.js";
import { spreadBy } from "./timeline.js";
import { zoom, zoomBy } from "./viewport.js";

const labelOf = (id) => $(id).querySelector("span");

function showVideo() {
  const { video, trackers } = model.state;
  const { name, width, height, count, fps, pixelShape } = video;
  document.title = `${name} · Keepsight`;
  $("name").textContent = $("name").title = name;
  $("facts").textContent = `${width} × ${height} · ${plural(count, "frame")} · ${+fps.toFixed(2)} fps`;
  $("stage").style.setProperty("--aspect", (width * pixelShape) / height);
  $("tracker").replaceChildren(
    ...Object.entries(trackers).map(([value, [title]]) => make("option", { value }, title)),
  );
}

function showWork() {
  const { settings, trackers, objects } = model.state;
  write($("saved"), isSaving() ? "Saving…" : objects.length ? "Saved" : "");
  document.body.dataset.settled = isSettled();
  for (const [kind, word, keys] of [
    ["undo", "Undo", "Z"],
    ["redo", "Redo", "Shift+Z"],
  ]) {
    const title = model.state[kind];
    Object.assign($(kind), { disabled: !title, title: title ? `${word}: ${title} (${keys})` : word });
  }
  $("export").disabled = !objects.length;
  $("new").ariaPressed = model.chosen === null && objects.length > 0;
  for (const tool of ["box", "click"]) $(`tool-${tool}`).ariaPressed = model.tool === tool;
  $("drafting").hidden = !model.draft?.open;
  const looks = [...lanes.byId.values()].reduce((sum, lane) => sum + lane.looks.length, 0);
  write(labelOf("look"), looks ? `${looks} to check` : "0 to check");
  $("look").disabled = $("look-back").disabled = !$("look").classList.toggle("due", looks > 0);
  if (isSaving()) return;
  $("tracker").value = settings.tracker;
  write($("about"), trackers[settings.tracker]?.[1] ?? "");
  for (const name of ["backward", "independent"]) $(name).checked = settings[name];
}

function showRun() {
  const { run, error, objects } = model.state;
  const share = `${Math.floor(100 * (run?.share ?? 0))}%`;
  const finished = lanes.tracked && objects.length > 0;
  write(labelOf("track"), run ? `Stop (${share})` : finished ? "All tracked" : "Track");
  $("track").style.setProperty("--share", share);
  $("track").disabled = !$("track").classList.toggle("running", Boolean(run)) && lanes.tracked;
  write($("progress"), run ? progress(run) : "");
  $("progress").classList.toggle("busy", run?.frame === null);
  write($("failure").lastElementChild, error);
  $("failure").hidden = !error || lanes.tracked;
}

function showFrame() {
  const { wanted, shown, playing, chosen, times } = model;
  if ($("frame") !== document.activeElement) $("frame").value = wanted;
  write($("last"), `of ${times.length - 1}`);
  write($("clock"), ` · ${clock(times[shown], 2)}`);
  if ($("play").ariaLabel !== (playing ? "Pause" : "Play")) {
    $("play").ariaLabel = playing ? "Pause" : "Play";
    $("play")
      .querySelector("use")
      .setAttribute("href", playing ? "#i-pause" : "#i-play");
  }
  write($("hint"), hint());
  $("hint").classList.toggle("busy", awaitsModel());
  $("here").hidden = chosen === null;
  const estimate = estimateOf(chosen);
  const { key } = estimate;
  write($("here").querySelector("h2"), `In this frame: ${nameOf(chosen)}`);
  write($("here").querySelector("p"), describe(estimate));
  $("absent").disabled = estimate.state === ABSENT;
  $("clear").disabled = !key;
  write(labelOf("clear"), key && !key.box ? "Unmark" : "Remove box");
  // A first box has no track to correct.
  $("afresh").parentElement.hidden = !key?.box || !key.either;
  if (!isSaving()) $("afresh").checked = !key?.correction;
}

const CLICKS = {
  undo: () => actions.travel("undo"),
  redo: () => actions.travel("redo"),
  export: showExport,
  "tool-box": () => actions.useTool("box"),
  "tool-click": () => actions.useTool("click"),
  keep: () => keepDraft(),
  drop: () => change({ draft: null }),
  "zoom-out": () => zoomBy(1 / 1.5),
  "zoom-fit": () => zoomBy(0),
  "zoom-in": () => zoomBy(1.5),
  back: () => goTo(model.wanted - 1),
  play: togglePlay,
  forward: () => goTo(model.wanted + 1),
  "look-back": () => actions.visitLook(true),
  look: () => actions.visitLook(false),
  "spread-out": () => spreadBy(1 / 2),
  "spread-in": () => spreadBy(2),
  track: actions.toggleRun,
  new: () => actions.choose(null),
  absent: () => actions.mark("absent"),
  clear: () => actions.mark("clear"),
};
for (const [id, action] of Object.entries(CLICKS)) $(id).onclick = () => action();

for (const kind of ["backward", "independent"]) $(kind).onchange = () => edit({ kind, on: $(kind).checked });
$("afresh").onchange = () => actions.mark($("afresh").checked ? "afresh" : "correction");
$("tracker").onchange = async () => {
  const did = await edit({ kind: "tracker", name: $("tracker").value });
  if (did && model.state.masks) actions.useTool("click");
};
// As it is typed, so that the frame on show is never other than the number beside it.
$("frame").oninput = () => /^\d+$/.test($("frame").value.trim()) && goTo(Number($("frame").value));
$("frame").onfocus = () => $("frame").select();
$("frame").onblur = showFrame;

on("opened", showVideo);
on("state rows local saving settled", showWork);
on("state rows", showRun);
on("state rows local saving moved", showFrame);
on("opened zoomed", () => write($("zoom-fit"), zoom.factor > 1 ? `${zoom.factor.toFixed(1)}×` : "Fit"));
