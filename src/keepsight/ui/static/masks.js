// Masks, as small pictures in their objects' colours.
import { get, post } from "./api.js";
import { colourOf } from "./dom.js";
import { change, model } from "./model.js";

const [INSIDE, EDGE] = [90, 255];

// By id: { bounds, picture }.
export async function loadMasks(frame) {
  const { masks, objects } = model.state;
  if (!objects.some(({ keys }) => masks || keys[frame]?.mask)) return new Map();
  const found = Object.entries(await (await get(`masks/${frame}`)).json());
  return new Map(
    await Promise.all(found.map(async ([id, mask]) => [+id, await paint(colourOf(+id), ...mask)])),
  );
}

// A click's mask, which comes with the answer to it.
export async function showMask({ id, frame, mask }) {
  const painted = await paint(colourOf(id), ...mask);
  if (frame === model.shown) change({ masks: new Map(model.masks).set(id, painted) });
}

// A rough mask for the draft of a first click, until the real one comes. It can be done without.
export async function sketchMask(frame, draft) {
  try {
    const mask = await (await post(`sketch/${frame}`, draft.box)).json();
    if (mask) draft.sketch = await paint("#ffffff", ...mask);
    if (model.draft === draft) change({ draft });
  } catch {
    // The click itself reports what is wrong.
  }
}

async function paint(hex, bounds, packed) {
  const stream = new Blob([Uint8Array.fromBase64(packed)])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"));
  const bits = await new Response(stream).bytes();
  const [width, height] = bounds.slice(2);
  const image = new ImageData(width, height);
  const colour = Uint8Array.fromHex(hex.slice(1));
  const [fill, edge] = new Uint32Array(Uint8Array.of(...colour, INSIDE, ...colour, EDGE).buffer);
  const pixels = new Uint32Array(image.data.buffer);
  const isSet = (place) => (bits[place >> 3] >> (7 - (place & 7))) & 1;
  for (let y = 0, place = 0; y < height; y++) {
    for (let x = 0; x < width; x++, place++) {
      if (!isSet(place)) continue;
      const within = x > 0 && y > 0 && x < width - 1 && y < height - 1;
      const inside =
        within && isSet(place - 1) && isSet(place + 1) && isSet(place - width) && isSet(place + width);
      pixels[place] = inside ? fill : edge;
    }
  }
  return { bounds, picture: await createImageBitmap(image) };
}
