// Masks, as small pictures in their objects' colours.
import { get } from "./api.js";
import { colourOf } from "./dom.js";
import { model } from "./model.js";

const [INSIDE, EDGE] = [90, 255];

// By id: { bounds, picture }.
export async function loadMasks(frame) {
  const { masks, objects } = model.state;
  if (!objects.some(({ keys }) => masks || keys[frame]?.mask)) return new Map();
  const found = Object.entries(await (await get(`masks/${frame}`)).json());
  return new Map(await Promise.all(found.map(async ([id, mask]) => [+id, await paint(+id, ...mask)])));
}

async function paint(id, bounds, packed) {
  const stream = new Blob([Uint8Array.fromBase64(packed)])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"));
  const bits = await new Response(stream).bytes();
  const [width, height] = bounds.slice(2);
  const image = new ImageData(width, height);
  const [red, green, blue] = Uint8Array.fromHex(colourOf(id).slice(1));
  const isSet = (place) => (bits[place >> 3] >> (7 - (place & 7))) & 1;
  for (let y = 0, place = 0; y < height; y++) {
    for (let x = 0; x < width; x++, place++) {
      if (!isSet(place)) continue;
      const within = x > 0 && y > 0 && x < width - 1 && y < height - 1;
      const inside =
        within && isSet(place - 1) && isSet(place + 1) && isSet(place - width) && isSet(place + width);
      image.data[4 * place] = red;
      image.data[4 * place + 1] = green;
      image.data[4 * place + 2] = blue;
      image.data[4 * place + 3] = inside ? INSIDE : EDGE;
    }
  }
  return { bounds, picture: await createImageBitmap(image) };
}
