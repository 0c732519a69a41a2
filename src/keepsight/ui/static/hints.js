// In words: what the chosen object is doing in this frame, and what to do next.
import { segmenter } from "./actions.js";
import { clock } from "./dom.js";
import { ABSENT, DOUBTFUL, lanes, LOST, OUTSIDE, UNTRACKED } from "./lanes.js";
import { model, nameOf } from "./model.js";
import { estimateOf } from "./rows.js";

const DOWNLOAD = "The first time, it is downloaded (156 MB).";

export const awaitsModel = () => model.tool === "click" && !segmenter.ready;

export function describe({ key, state, stale, confidence }) {
  if (key?.box)
    return key.correction
      ? "Your correction. It changes only the wrong stretch."
      : "Your keyframe. Tracking starts here.";
  if (state === ABSENT)
    return key ? "Marked absent from here until its next box." : "Absent, as you marked it.";
  if (state === OUTSIDE) return "Before its first keyframe.";
  if (state === UNTRACKED) return "Not tracked yet.";
  if (stale) return "Stale: this may change once it is tracked.";
  if (state === LOST) return "Lost: the tracker does not know where it is.";
  return `${state === DOUBTFUL ? "Doubtful" : "Tracked"}, with ${Math.floor(100 * Math.min(confidence, 0.99))}% confidence.`;
}

export function hint() {
  const { draft, chosen, tool, state } = model;
  const [name, estimate] = [nameOf(chosen), estimateOf(chosen)];
  const fresh = state.objects.length ? "the new object" : "the object to follow";
  if (awaitsModel()) return `Loading the model for clicks. ${DOWNLOAD}`;
  if (draft?.open && draft.point) return "Arrows move the point. Enter adds it, and Shift+Enter excludes it.";
  if (draft?.open)
    return `Keep this box for ${draft.id === null ? fresh : name}? Arrows move it, and with Shift resize it.`;
  if (tool === "click") {
    if (chosen === null) return `Click on ${fresh}.`;
    return estimate.key?.box
      ? `Click to add to ${name}, or Shift-click to take away. N starts another object.`
      : `Click on ${name} to correct it here.`;
  }
  if (chosen === null) return `Drag a box around ${fresh}.`;
  if (model.playing) return `Pause with Space where ${name} is wrong.`;
  if (estimate.state === ABSENT) return `Where ${name} is back in view, drag a box around it.`;
  if (estimate.state === LOST && !estimate.stale)
    return `If you see ${name}, drag a box around it. If it has gone, press A.`;
  if (lanes.byId.get(chosen)?.looks.some(({ frame, what }) => frame === model.shown && what === "found")) {
    return `The tracker found ${name} again here. If this is not the one, draw it where it is, or press A.`;
  }
  if (state.run && estimate.key) return "Tracking. You can play, look and edit meanwhile.";
  if (!lanes.tracked && !state.run)
    return `Press T to track. Dragging redraws ${name}; N starts another object.`;
  return `Where ${name} is wrong, move its box or draw it again. N starts another object.`;
}

export function progress({ stopping, frame, catchingUp, seconds }) {
  if (stopping) return "Stopping…";
  if (frame === null)
    return model.state.settings.tracker.startsWith("accurate")
      ? `Loading the model. ${DOWNLOAD}`
      : "Loading the tracker…";
  const left = seconds > 3 ? ` · about ${clock(seconds)} left` : "";
  return `${catchingUp ? "Catching up with the saved rows, at frame" : "Frame"} ${frame}${left}`;
}
