// The controls around the picture, and the keyboard.
"use strict";

let playing = null, messageTimer;

async function togglePlay() {
  const mine = playing = playing ? null : {};
  if (mine && model.wanted === model.video.count - 1) await seek(0);
  const first = model.wanted, began = performance.now();
  while (mine && playing === mine && model.wanted < model.video.count - 1) {
    // Frames are skipped only a few at a time: further on they are not decoded yet.
    const due = first + Math.floor((performance.now() - began) / 1000 * model.video.fps);
    await Promise.all([seek(Math.min(due, model.shown + 3)), new Promise(requestAnimationFrame)]);
  }
  if (playing === mine) playing = null;
  showPosition();
}

function goTo(frame) {
  playing = null;
  seek(frame);
}

// Go to the nearest of the frames that `framesOf` gives for any object, and choose that object.
function jump(framesOf, backward, what) {
  const sign = backward ? -1 : 1;
  const [next] = objectIds().flatMap((id) => framesOf(id).map((frame) => ({ id, frame })))
    .filter(({ frame }) => sign * (frame - model.wanted) > 0)
    .sort((a, b) => sign * (a.frame - b.frame) || (b.id === model.chosen) - (a.id === model.chosen));
  if (!next) return announce("notice", `No ${what} ${backward ? "before" : "after"} this frame.`);
  choose(next.id);
  goTo(next.frame);
}

function choose(id) {
  if (id === null || id in model.work.objects) model.chosen = id;
  announce("changed");
}

function toggleTracking() {
  const action = model.progress === null ? "track" : "stop";
  enqueue(() => exchange("POST", action));
}

function removeKeyframe() {
  const { chosen, shown } = model;
  if (model.work.objects[chosen]?.keyframes[shown]) edit((work) => delete work.objects[chosen].keyframes[shown]);
}

function download() {
  enqueue(async () => {
    const { value, dataset } = $("format").selectedOptions[0];
    const partial = untracked() && value !== "keyframes" && model.stretches.some((stretch) => stretch.rows);
    if (partial && !confirm("Some frames are not tracked yet. Export the others?")) return;
    const href = URL.createObjectURL(await (await request("GET", `export/${value}`, { partial })).blob());
    const name = model.video.name.replace(/\.[^.]*$/, "") + dataset.suffix;
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  });
}

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function showObjects() {
  const list = $("objects"), ids = objectIds();
  // The list is rebuilt only when it must be, or a label being typed would be lost.
  if (list.dataset.ids !== String(ids)) list.replaceChildren(...ids.map(makeItem));
  list.dataset.ids = ids;
  ids.forEach((id, place) => {
    const item = list.children[place], input = item.querySelector("input");
    item.classList.toggle("chosen", id === model.chosen);
    if (input !== document.activeElement) input.value = model.work.objects[id].label;
    const pending = model.stretches.some((stretch) => stretch.id === id && !stretch.complete);
    const doubts = doubtsOf(id).length;
    const status = pending ? "needs tracking" : doubts ? plural(doubts, "doubt") : "no doubts";
    item.querySelector("small").textContent = `${plural(keyframesOf(id).length, "keyframe")} · ${status}`;
  });
  $("none").hidden = ids.length > 0;
}

function makeItem(id) {
  const item = $("object").content.firstElementChild.cloneNode(true);
  item.style.setProperty("--colour", colourOf(id));
  item.querySelector("b").textContent = id;
  item.onclick = () => choose(id);
  item.querySelector("input").onchange = ({ target: { value } }) => edit((work) => { work.objects[id].label = value; });
  item.querySelector("button").onclick = () => edit((work) => delete work.objects[id]);
  return item;
}

function showControls() {
  const running = model.progress !== null, empty = !objectIds().length;
  const percent = `${Math.round(100 * (model.progress ?? 1))}%`;
  $("track").innerHTML = running ? `Stop (${percent}) <kbd>T</kbd>` : empty || untracked() ? "Track <kbd>T</kbd>" : "All tracked";
  $("track").style.setProperty("--progress", percent);
  $("track").disabled = !running && !untracked();
  $("export").disabled = $("doubt").disabled = empty;
  $("backward").checked = model.work.backward;
  $("hint").textContent =
    model.chosen === null ? `Drag a box around ${empty ? "the object to follow" : "the new object"}.`
    : running ? "Tracking. You can look around meanwhile."
    : untracked() ? "Press T to track. Drag a box or its edges to adjust it."
    : `Where object ${model.chosen} is wrong, drag its box or draw it again, then press T.`;
}

function showPosition() {
  if ($("frame") !== document.activeElement) $("frame").value = model.wanted;
  $("time").textContent = `of ${model.video.count - 1}  ·  ${model.time.toFixed(3)} s`;
  $("play").textContent = playing ? "Pause" : "Play";
  stage.dataset.frame = model.picture ? model.shown : "";
  sessionStorage.frame = model.wanted;
  drawStage();
  drawPlayhead();
}

const KEYS = {
  arrowleft: (shift) => goTo(model.wanted - (shift ? 10 : 1)),
  arrowright: (shift) => goTo(model.wanted + (shift ? 10 : 1)),
  home: () => goTo(0),
  end: () => goTo(model.video.count),
  " ": togglePlay,
  t: toggleTracking,
  e: download,
  n: () => choose(null),
  d: (shift) => jump(doubtsOf, shift, "doubt"),
  k: (shift) => jump(keyframesOf, shift, "keyframe"),
  z: (shift) => travel(!shift),
  delete: removeKeyframe,
  backspace: removeKeyframe,
  escape: () => { drag = null; choose(model.chosen ?? objectIds()[0]); },
};

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.target.matches("input:not([type=checkbox]), select")) {
    if (key === "enter" || key === "escape") event.target.blur();
    return;
  }
  if (key === " " && event.target.matches("button, input, summary")) return;
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  const action = /^[1-9]$/.test(key) ? () => choose(Number(key)) : KEYS[key];
  if (!action) return;
  event.preventDefault();
  action(event.shiftKey);
}

function wire() {
  const clicks = {
    track: toggleTracking, export: download, play: togglePlay,
    new: KEYS.n, doubt: KEYS.d, back: KEYS.arrowleft, forward: KEYS.arrowright,
    backward: () => { const { checked } = $("backward"); edit((work) => { work.backward = checked; }); },
  };
  for (const [id, action] of Object.entries(clicks)) {
    $(id).onclick = (event) => {
      // After a mouse click, Space should play, not press this again.
      if (event.detail) $(id).blur();
      action(event.shiftKey);
    };
  }
  $("frame").onchange = ({ target }) => goTo(Number(target.value));
  $("frame").onblur = showPosition;
  addEventListener("keydown", onKey);
  addEventListener("pause", () => { playing = null; });
  addEventListener("moved", showPosition);
  addEventListener("changed", () => { showObjects(); showControls(); drawLanes(); showPosition(); });
  addEventListener("resize", () => announce("changed"));
}

addEventListener("notice", ({ detail }) => {
  playing = null;
  Object.assign($("message"), { textContent: detail, hidden: false });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => { $("message").hidden = true; }, 6000);
});

enqueue(async () => {
  await exchange("GET", "state");
  const { name, width, height, count, fps } = model.video;
  document.title = `${name} · Keepsight`;
  $("name").textContent = name;
  $("facts").textContent = `${width} × ${height} · ${plural(count, "frame")} · ${+fps.toFixed(2)} fps`;
  $("frame").max = count - 1;
  const first = objectIds()[0] ?? null, frame = sessionStorage.frame ?? (first === null ? 0 : keyframesOf(first)[0]);
  wire();
  choose(first);
  seek(Number(frame));
});
