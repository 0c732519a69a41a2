// What this tab knows. The modules change it, and tell each other so by events.

export const model = {
  // From the server: the video, the settings, the objects with their keyframes, the run and the export.
  state: null,
  times: null,
  // `wanted` runs ahead of `shown` while a picture loads. Boxes always belong to `shown`.
  wanted: 0,
  shown: 0,
  picture: null,
  // Whether the picture is the proxy's, which the video's own will replace.
  rough: false,
  masks: new Map(),
  playing: null,
  // null means that the next box starts a new object.
  chosen: null,
  tool: "box",
  // A box that is not yet an edit: { id, box }, and `open` if it waits for Enter.
  draft: null,
};

export const objectOf = (id) => model.state.objects.find((object) => object.id === id);
export const nameOf = (id) => (objectOf(id)?.label ? `“${objectOf(id).label}”` : `object ${id}`);

const events = new EventTarget();

// "opened": another video. "state": the server's. "rows": tracks, and "settled" once they are the latest.
// "moved": the frame. "zoomed": the view. "saving": whether edits are on their way. "local": the rest.
export const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export function on(names, listener) {
  for (const name of names.split(" ")) events.addEventListener(name, ({ detail }) => listener(detail));
}

export function change(values) {
  Object.assign(model, values);
  announce("local");
}
