// The keyboard, and the help that lists its keys.
import * as actions from "./actions.js";
import { $, make } from "./dom.js";
import { beginDraft, steerDraft } from "./drafts.js";
import { showExport } from "./exporting.js";
import { cancelDrag, isDragging } from "./gestures.js";
import { model } from "./model.js";
import { dismiss } from "./notices.js";
import { editLabel } from "./objects.js";
import { chooseVideo } from "./opening.js";
import { goTo, togglePlay } from "./player.js";
import { spreadBy } from "./timeline.js";
import { zoomBy } from "./viewport.js";

const step = (sign) => (shift) => goTo(model.wanted + sign * (shift ? 10 : 1));
const showHelp = () => $("keys").showModal();

function escape() {
  dismiss();
  if (model.draft || isDragging()) cancelDrag();
  else if (model.chosen === null) actions.chooseNext(1);
}

// Each line is the keys as the help shows them, what they do, and their actions, which are told of Shift.
const GROUPS = {
  Frames: [
    ["← →", "One frame; ten with Shift", { arrowleft: step(-1), arrowright: step(1) }],
    ["Space", "Play or pause", { " ": togglePlay }],
    ["Home End", "The first or the last frame", { home: () => goTo(0), end: () => goTo(Infinity) }],
    ["G", "Type a frame's number", { g: () => $("frame").focus() }],
    ["D", "Next doubt, loss, find or stale stretch; Shift goes back", { d: actions.visitLook }],
    ["K", "Next keyframe; Shift goes back", { k: actions.visitKeyframe }],
  ],
  Objects: [
    ["N", "Start a new object", { n: () => actions.choose(null) }],
    [
      "↑ ↓ 1–9",
      "Choose an object",
      { arrowup: () => actions.chooseNext(-1), arrowdown: () => actions.chooseNext(1) },
    ],
    ["L", "Type its label; Enter ends that", { l: editLabel }],
    ["A", "Mark it absent from this frame", { a: () => actions.mark("absent") }],
    [
      "Delete",
      "Remove its keyframe here",
      { delete: () => actions.mark("clear"), backspace: () => actions.mark("clear") },
    ],
    ["Z", "Undo; Shift redoes", { z: (shift) => actions.travel(shift ? "redo" : "undo") }],
  ],
  Drawing: [
    ["Drag", "Draw the chosen object's box, or move or resize a box"],
    ["Shift Drag", "Draw over a box without moving it"],
    [
      "C",
      "Pick by clicks, or by boxes again. Shift-click takes a part away",
      { c: () => actions.useTool(model.tool === "box" ? "click" : "box") },
    ],
    [
      "B",
      "Draw by keyboard: arrows move, with Shift resize, with Alt go finely; Enter keeps",
      { b: beginDraft },
    ],
    ["Esc", "Cancel", { escape }],
  ],
  "The job and the view": [
    ["T", "Track, or stop", { t: actions.toggleRun }],
    ["E", "Export", { e: showExport }],
    ["O", "Open another video", { o: chooseVideo }],
    [
      "+ − F",
      "Zoom in, out, or to fit. So does the wheel, and right-drag pans",
      { "+": () => zoomBy(1.5), "=": () => zoomBy(1.5), "-": () => zoomBy(1 / 1.5), f: () => zoomBy(0) },
    ],
    ["[ ]", "Zoom the timeline", { "[": () => spreadBy(1 / 2), "]": () => spreadBy(2) }],
    ["?", "This list", { "?": showHelp }],
  ],
};
const ACTIONS = Object.assign(
  Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((id) => [id, () => actions.chooseAndShow(id)])),
  ...Object.values(GROUPS).flatMap((lines) => lines.map((line) => line[2])),
);
// Held down, any other key would act again and again.
const REPEATING = /^(arrow.*|[dkz+=[\]-])$/;

// Whether the control that has the focus needs this key itself.
function isTaken({ target }, key) {
  if (target === $("frame")) return !/^[a-z ?]$/.test(key);
  if (target.matches("select")) return !/^[a-z?]$/.test(key);
  if (target.matches("input:not([type=checkbox])")) return true;
  return (key === " " || key === "enter") && target.matches("button, input");
}

let pointed = false;

function onKey(event) {
  pointed = false;
  const key = event.key?.toLowerCase() ?? "";
  $("stage").classList.toggle("tabbed", key === "tab");
  if (document.querySelector("dialog[open]") || event.isComposing) return;
  if (isTaken(event, key)) {
    if (event.target.matches("input:not([type=checkbox])") && (key === "enter" || key === "escape"))
      actions.focusStage();
    return;
  }
  if (!model.state?.video && key !== "o") return;
  if (model.draft?.open && steerDraft(event)) return event.preventDefault();
  // On many keyboards, brackets need AltGr, which counts as Alt or as Ctrl and Alt.
  const modified = !"[]".includes(key) && (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z"));
  if (modified || !Object.hasOwn(ACTIONS, key) || (isDragging() && key !== "escape")) return;
  event.preventDefault();
  if (event.target === $("frame")) actions.focusStage();
  if (!event.repeat || REPEATING.test(key)) ACTIONS[key](event.shiftKey);
}

addEventListener("keydown", onKey);
// After a click, Space should play, and not press that control again.
addEventListener("click", ({ target, detail }) => {
  const control = target.closest("button, [type=checkbox]");
  if (detail && control && !control.closest("dialog")) control.blur();
  target.closest("[data-close]")?.closest("dialog").close();
});
// Nor should the arrows go on changing a list that was chosen from with the pointer.
addEventListener("change", ({ target }) => {
  if (pointed && target.matches("select") && !target.closest("dialog")) actions.focusStage();
});
addEventListener("pointerdown", () => (pointed = true));
$("help").onclick = showHelp;
for (const [title, lines] of Object.entries(GROUPS)) {
  const terms = lines.flatMap(([keys, meaning]) => [
    make("dt", {}, ...keys.split(" ").map((key) => make("kbd", {}, key))),
    make("dd", {}, meaning),
  ]);
  $("key-list").append(make("section", {}, make("h3", {}, title), make("dl", {}, ...terms)));
}
