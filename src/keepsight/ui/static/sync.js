// Keeps this tab's copy of the work the same as the server's, and sends its edits in order.
import { get, post, Unreachable } from "./api.js";
import { $, plural, sleep } from "./dom.js";
import { loadLanes } from "./lanes.js";
import { announce, model, objectOf } from "./model.js";
import { complain, dismiss } from "./notices.js";
import { forgetRows, loadRows } from "./rows.js";

const POLL = 200;
const waiting = [];
// `sent` tells whether an answer to a poll may be older than one to an edit.
let [digest, sent, unsaved, loaded, loading] = ["", 0, 0, null, false];

export const isSaving = () => waiting.length > 0;
// Whether the rows on show are those of the work on show.
export const isSettled = () => !isSaving() && !loading;

// Resolves to the answer, or to null after a refusal, which the user is told of.
export function command(path, body) {
  const { promise, resolve } = Promise.withResolvers();
  waiting.push({ path, body, resolve });
  if (waiting.length === 1) drain();
  announce("saving");
  return promise;
}

export async function edit(request) {
  dismiss();
  return (await command("edits", request))?.did;
}

async function drain() {
  while (waiting.length) {
    const { path, body, resolve } = waiting[0];
    let answer = null;
    try {
      sent += 1;
      answer = await (await post(path, body, { keepalive: true })).json();
      digest = "";
      await accept(answer.state);
    } catch (error) {
      unsaved += error instanceof Unreachable && path === "edits";
      complain(error);
    }
    waiting.shift();
    resolve(answer);
  }
  announce("saving");
}

export async function refresh() {
  const before = sent;
  const response = await get("/state", { known: digest });
  const state = response.status === 204 ? null : await response.json();
  if (state && before === sent && !isSaving()) {
    await accept(state);
    digest = response.headers.get("X-Digest");
  }
}

export async function keepInStep() {
  for (;;) {
    try {
      await refresh();
      $("stopped").close();
      unsaved = 0;
    } catch (error) {
      if (error instanceof Unreachable) showStopped();
    }
    await sleep(document.hidden || $("stopped").open ? 5 * POLL : POLL);
  }
}

async function accept(state) {
  const opened = state.video?.key !== model.state?.video?.key;
  if (opened && state.video) {
    const times = await (await get(`/${state.video.key}/times`)).arrayBuffer();
    const chosen = state.objects[0]?.id ?? null;
    Object.assign(model, {
      times: new Float64Array(times),
      picture: null,
      rough: false,
      playing: null,
      draft: null,
      chosen,
    });
    [model.shown, model.wanted, loaded] = [0, 0, null];
    forgetRows();
  }
  model.state = state;
  document.body.dataset.screen = state.video ? "work" : "welcome";
  if (!state.video) return;
  if (!objectOf(model.chosen)) model.chosen = null;
  followRows();
  if (opened) announce("opened");
  announce("state");
}

async function followRows() {
  if (loading || loaded === model.state.version) return;
  loading = true;
  try {
    while (loaded !== model.state.version) {
      const { version } = model.state;
      await Promise.all([loadLanes(), loadRows()]);
      loaded = version;
      announce("rows");
    }
  } catch (error) {
    complain(error);
  }
  loading = false;
  announce("settled");
}

function showStopped() {
  const lost = `Your work is saved, except for ${plural(unsaved, "change")} made after it stopped.`;
  $("stopped").querySelector("p").textContent = unsaved ? lost : "All your work is saved.";
  model.playing = null;
  if (!$("stopped").open) $("stopped").showModal();
}

// What is typed just before a reload has not had its turn yet. Of a label, only the last text counts.
addEventListener("pagehide", () => {
  const rest = waiting.splice(1).filter(({ path }) => path === "edits");
  for (const [place, { body }] of rest.entries()) {
    const replaced =
      body.kind === "label" && rest[place + 1]?.body.kind === "label" && rest[place + 1].body.id === body.id;
    if (!replaced) post("edits", body, { keepalive: true }).catch(() => {});
  }
});
