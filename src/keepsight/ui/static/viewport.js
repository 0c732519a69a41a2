// Which part of the picture is on the stage, and how large.
import { $, clamp } from "./dom.js";
import { announce, model, on } from "./model.js";
import { estimateOf } from "./rows.js";

const MOST_ZOOM = 24;
// The chosen object's centre stays within this share of the stage from its middle.
const LEEWAY = 0.2;
// A picture may be enlarged this much before a sharper one is fetched.
const STRETCH = 1.25;

const stage = $("stage");
// `centre` is the point of the picture in the middle of the stage.
export const zoom = { factor: 1, centre: [0, 0] };

const sizes = () => [model.state.video.width, model.state.video.height];
// Kept, since asking for it makes the browser lay the page out.
let size = null;
export const room = () => (size ??= [stage.clientWidth, stage.clientHeight]);

// Stage = picture * scale + offset, along each axis. The scales differ where pixels are not square.
export function view() {
  const [[width, height], { pixelShape }] = [sizes(), model.state.video];
  const fit = Math.min((room()[0] - 16) / (width * pixelShape), (room()[1] - 10) / height);
  const scale = [pixelShape, 1].map((shape) => shape * zoom.factor * Math.max(fit, 1e-3));
  const offset = [0, 1].map((axis) => {
    const [space, length] = [room()[axis], sizes()[axis] * scale[axis]];
    if (length <= space) return (space - length) / 2;
    return clamp(space / 2 - zoom.centre[axis] * scale[axis], space - length, 0);
  });
  return { scale, offset };
}

export const halvings = () =>
  clamp(Math.floor(Math.log2(STRETCH / (Math.max(...view().scale) * devicePixelRatio))), 0, 6);

export const toStage = ({ scale, offset }, box) =>
  box.map((value, place) => value * scale[place % 2] + (place < 2 ? offset[place] : 0));

export function toPicture(spot) {
  const { scale, offset } = view();
  return spot.map((value, axis) => (value - offset[axis]) / scale[axis]);
}

export const middle = () => room().map((length) => length / 2);

// Pan so that `point` of the picture lies at `spot` on the stage.
export function hold(point, spot) {
  const { scale } = view();
  zoom.centre = point.map((value, axis) => value - (spot[axis] - middle()[axis]) / scale[axis]);
  announce("zoomed");
}

// About `spot`, or else towards the chosen object.
export function zoomBy(times, spot) {
  const point = spot ? toPicture(spot) : (subject() ?? toPicture(middle()));
  zoom.factor = clamp(zoom.factor * times, 1, MOST_ZOOM);
  hold(point, spot ?? middle());
}

function subject() {
  const box = model.draft?.box ?? estimateOf(model.chosen).box;
  return box && [box[0] + box[2] / 2, box[1] + box[3] / 2];
}

export function follow() {
  const point = subject();
  if (!point) return;
  const { scale } = view();
  zoom.centre = point.map((value, axis) => {
    const reach = (LEEWAY * room()[axis]) / scale[axis];
    return clamp(zoom.centre[axis], value - reach, value + reach);
  });
}

on("opened", () => ([zoom.factor, size] = [1, null]));
new ResizeObserver(() => {
  size = null;
  if (model.state?.video) announce("zoomed");
}).observe(stage);
