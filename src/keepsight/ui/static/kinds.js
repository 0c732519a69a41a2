// What can be exported: each kind's title, what it is, and the options that it takes beside the usual ones.

const RANGE = ["ids", "start", "end"];
const SET = [...RANGE, "every", "pictures"];
const kind = (title, about, options = RANGE) => ({ title, about, options });

export const GROUPS = {
  Tracks: {
    csv: kind("CSV", "A row for each object and frame, for spreadsheets and scripts."),
    jsonl: kind("JSON Lines", "The same fields as CSV, a line for each object and frame."),
    cvat: kind("CVAT", "“CVAT for video 1.1” XML, to upload as a task's annotations."),
    mot: kind("MOTChallenge", "Results as TrackEval and motmetrics read them."),
    otb: kind("OTB", "One object's box, a line for each frame."),
    mlt: kind("Kdenlive, Shotcut", "An MLT project, with a Motion Tracker filter for each object."),
    keyframes: kind("Keyframes", "Only what you drew and marked. This gives the same boxes again:", ["ids"]),
  },
  "Training sets": {
    yolo: kind("YOLO", "A zip of labels, to train a detector on. Each label is a class.", SET),
    coco: kind("COCO", "COCO's JSON, with outlines if there are masks. Each label is a class.", SET),
    masks: kind("Masks", "A zip of indexed PNGs, as in DAVIS: a pixel's value is its object's id."),
  },
  Video: {
    box: kind("Boxes", "The video with each object's box, label and trail."),
    blur: kind("Blur", "Hides the objects under a blur. Where a track is not sure, more is covered.", [
      ...RANGE,
      "margin",
    ]),
    fill: kind("Black out", "Hides the objects under black. Where a track is not sure, more is covered.", [
      ...RANGE,
      "margin",
    ]),
    crop: kind("Follow", "A window that pans and zooms to keep the objects in view.", [
      ...RANGE,
      "shape",
      "margin",
    ]),
    cutout: kind("Cut out", "Only the objects, by their masks.", [...RANGE, "container", "background"]),
  },
};

export const KINDS = Object.assign({}, ...Object.values(GROUPS));
export const isVideo = (name) => name in GROUPS.Video;
export const hides = (name) => name === "blur" || name === "fill";
