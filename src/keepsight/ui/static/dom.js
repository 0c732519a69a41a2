// Small helpers for elements, canvases and text.

export const $ = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const NUMBERS = new Intl.NumberFormat("en");
export const plural = (count, noun) => `${NUMBERS.format(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const [LOST_COLOUR, ...COLOURS] = JSON.parse($("colours").textContent);
export { LOST_COLOUR };
export const colourOf = (id) => COLOURS[(id + COLOURS.length - 1) % COLOURS.length];

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Only if it differs: a screen reader speaks each change, and playback would lay the page out on every frame.
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

// Size a canvas for the screen's density, clear it, and return its context in CSS pixels.
export function preparePen(canvas, size = [canvas.clientWidth, canvas.clientHeight]) {
  const [width, height] = size.map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}
