// Boxes, fetched a block of frames at a time.
import { get, idsOf } from "./api.js";
import { ABSENT, LOST, STALE, TRACKED, UNTRACKED } from "./lanes.js";
import { model, objectOf } from "./model.js";

// As in api.py. A row is x, y, w, h, confidence, state, mask.
const BLOCK = 64;
const ROW = 7;
// Each is { version, ready, tracks }. The tracks of an older version stay on show until the new ones come.
const blocks = new Map();

const blockOf = (frame) => Math.floor(frame / BLOCK);
export const forgetRows = () => blocks.clear();

// Resolves once `frame` can be drawn. Within a block that is on show, that is at once.
export function rowsFor(frame) {
  const ready = fetchBlock(blockOf(frame));
  if (blockOf(frame) !== blockOf(model.shown) || !blocks.get(blockOf(frame)).tracks) return ready;
  ready.catch(() => {});
}

export function loadRows() {
  for (const index of blocks.keys()) {
    if (Math.abs(index - blockOf(model.shown)) > 1 && index !== blockOf(model.wanted)) blocks.delete(index);
  }
  return Promise.all([...new Set([...blocks.keys(), blockOf(model.shown)])].map(fetchBlock));
}

function fetchBlock(index) {
  if (!blocks.has(index)) blocks.set(index, {});
  const [block, { version }] = [blocks.get(index), model.state];
  if (block.version !== version) {
    block.version = version;
    // In turn, so that an older answer never replaces a newer one.
    block.ready = Promise.allSettled([block.ready]).then(async () => {
      try {
        const response = await get(`rows/${index}`);
        const [ids, values] = [idsOf(response), new Float64Array(await response.arrayBuffer())];
        block.tracks = new Map(
          ids.map((id, place) => [id, values.subarray((place * values.length) / ids.length)]),
        );
      } catch (error) {
        block.version = null;
        throw error;
      }
    });
  }
  return block.ready;
}

// An object in the frame that is shown. It has a `box` unless it is absent or not tracked there.
export function estimateOf(id) {
  const key = objectOf(id)?.keys[model.shown];
  if (key?.box) return { box: key.box, confidence: 1, state: TRACKED, key };
  if (key) return { state: ABSENT, key };
  const at = (model.shown % BLOCK) * ROW;
  const row = blocks
    .get(blockOf(model.shown))
    ?.tracks?.get(id)
    ?.subarray(at, at + ROW);
  if (!row) return { state: UNTRACKED };
  const state = row[5] % STALE;
  const box = state >= TRACKED && state <= LOST ? [...row.subarray(0, 4)] : undefined;
  return { box, confidence: row[4], state, stale: row[5] >= STALE };
}
