// Each object's state in every frame, and the places that need a look.
import { get, idsOf } from "./api.js";
import { model, on } from "./model.js";

// As in view.py.
export const [OUTSIDE, UNTRACKED, TRACKED, DOUBTFUL, LOST, ABSENT] = [0, 1, 2, 3, 4, 5];
export const STALE = 8;
const STATE = 7;

export const lanes = { byId: new Map(), tracked: true };

export async function loadLanes() {
  const { count, fps } = model.state.video;
  const response = await get("lanes");
  const bytes = new Uint8Array(await response.arrayBuffer());
  lanes.tracked = response.headers.get("X-Tracked") === "1";
  lanes.byId = new Map(
    idsOf(response).map((id, place) => {
      const codes = bytes.subarray(place * count, (place + 1) * count);
      const spans = spansOf(codes);
      const unfinished = spans.reduce((sum, span) => sum + isUnfinished(span) * (span.stop - span.start), 0);
      return [id, { codes, spans, unfinished, looks: looksOf(spans, fps) }];
    }),
  );
}

export const confidenceOf = (code) => (code >> 4) / 15;
export const stateAt = (id, frame) => (lanes.byId.get(id)?.codes[frame] ?? OUTSIDE) & STATE;
const isUnfinished = ({ state, stale }) => stale || state === UNTRACKED;

function spansOf(codes) {
  const spans = [];
  for (let start = 0, stop = 1; start < codes.length; start = stop++) {
    const kind = codes[start] & (STATE | STALE);
    while (stop < codes.length && (codes[stop] & (STATE | STALE)) === kind) stop += 1;
    spans.push({ start, stop, state: kind & STATE, stale: kind >= STALE });
  }
  return spans;
}

// Every loss and every find counts. Doubts less than half a second after other trouble are part of it.
function looksOf(spans, fps) {
  const looks = [];
  let troubled = -Infinity;
  for (const [place, span] of spans.entries()) {
    const before = spans[place - 1] ?? {};
    let what;
    if (isUnfinished(span)) what = !isUnfinished(before) && (span.stale ? "stale" : "untracked");
    else if (span.state === LOST) what = "lost";
    else if (before.state === LOST && !before.stale && span.state !== ABSENT) what = "found";
    else if (span.state === DOUBTFUL && span.start - troubled > fps / 2) what = "doubtful";
    if (what) looks.push({ frame: span.start, what });
    if (span.state === LOST || span.state === DOUBTFUL) troubled = span.stop;
  }
  return looks;
}

on("opened", () => lanes.byId.clear());
