// The export dialog: choosing, previewing, making and cancelling.
import { address, post } from "./api.js";
import { $, colourOf, make, plural, write } from "./dom.js";
import { GROUPS, hides, isVideo, KINDS } from "./kinds.js";
import { lanes } from "./lanes.js";
import { model, nameOf, on } from "./model.js";
import { complain, notify } from "./notices.js";
import { pause } from "./player.js";
import { command, refresh } from "./sync.js";

const [dialog, form] = [$("exporting"), $("wish")];
const fields = form.elements;
const [text, canvas] = $("preview").children;
const [slider, position] = $("scrub").children;

// `wide` lists the stretches with a wide cover, once that has been found for just this wish.
let [wide, problem, refusal] = [null, "", ""];
// The number of the export that this tab asked for, and has not yet handed to the user.
let awaited = null;
let [previewing, outdated, starting, lastJob] = [false, false, false, ""];

function wishOf() {
  const kind = fields.kind.value;
  const wish = { kind };
  for (const name of KINDS[kind].options) {
    const { value, type, checked } = fields[name];
    if (value === "") continue;
    if (name === "ids") wish.ids = [Number(value)];
    else if (name !== "shape")
      wish[name] = type === "checkbox" ? checked : type === "number" ? Number(value) : value;
    else if (value.includes("x")) wish.size = value.split("x").map(Number);
    else wish.aspect = value.split(":").reduce((width, height) => width / height);
  }
  return wish;
}

export function showExport() {
  const { objects, video } = model.state;
  if (!objects.length) return notify("There is nothing to export yet. Draw a box around an object first.");
  pause();
  const earlier = fields.ids.value;
  const choices = objects.map(({ id, label }) =>
    make("option", { value: id, selected: earlier === `${id}` }, `${id}  ${label}`),
  );
  fields.ids.replaceChildren(make("option", { value: "" }, "All"), ...choices);
  fields.start.max = fields.end.max = slider.max = video.count - 1;
  slider.value = model.shown;
  dialog.showModal();
  form.querySelector("[name=kind]:checked").focus();
  preview();
}

let previewedKind;
// One request at a time, and always for the latest wish.
async function preview() {
  outdated = true;
  if (previewing) return;
  previewing = true;
  while (outdated && dialog.open) {
    outdated = false;
    show();
    const wish = wishOf();
    // Another kind's preview would mislead, and a first picture can take seconds.
    if (previewedKind !== (previewedKind = wish.kind)) {
      Object.assign(text, { textContent: "Making the preview…", className: "busy", hidden: false });
      canvas.hidden = true;
    }
    try {
      const described = await (await post("export/describe", wish)).json();
      if (isVideo(wish.kind))
        paint(
          await createImageBitmap(await (await post(`export/preview/${slider.value}`, wish)).blob()),
          wish,
        );
      [wide, problem, text.textContent] = [described.wide, "", described.text ?? ""];
    } catch (error) {
      [wide, problem, text.textContent] = [null, error.message, error.message];
    }
    text.hidden = !(canvas.hidden = Boolean(problem) || !isVideo(wish.kind));
    text.className = problem ? "problem" : "";
    listWide();
  }
  previewing = false;
  show();
}

function paint(picture, { size, aspect }) {
  const shape = size || aspect ? 1 : model.state.video.pixelShape;
  Object.assign(canvas, { width: Math.round(picture.width * shape), height: picture.height });
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
}

let listed;
function listWide() {
  if (listed === (listed = JSON.stringify(wide))) return;
  const items = (wide ?? []).map(([id, first, last, kind]) => {
    const onclick = () => {
      slider.value = Math.round((first + last) / 2);
      preview();
    };
    const button = make(
      "button",
      { type: "button", onclick },
      `${nameOf(id)}: ${first} to ${last}${kind === "strip" ? ", at the border" : ""}`,
    );
    button.style.setProperty("--colour", colourOf(id));
    return make("li", {}, button);
  });
  $("cover")
    .querySelector("ul")
    .replaceChildren(...items);
}

function coverText() {
  if (!wide)
    return "Before the video is made, the tracks are checked, and you see where the cover will be wide.";
  if (!wide.length) return "Checked: no stretch needs a wide cover.";
  return "These frames get a wide cover. To narrow one, add a box in it, or mark the object absent, and track again.";
}

function repeatCommand() {
  const { settings, video } = model.state;
  const quoted = (word) => (/^[\w.,=:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const switches = ["backward", "independent"].filter((name) => settings[name]).map((name) => `--${name}`);
  const tracker = settings.tracker === "default" ? [] : ["--tracker", settings.tracker];
  const table = `${video.name.replace(/\.[^.]*$/, "")}.keyframes.csv`;
  return ["keepsight", "track", video.name, "--keyframes", table, ...tracker, ...switches]
    .map(quoted)
    .join(" ");
}

function show() {
  const { kind, ids } = wishOf();
  const { about, options } = KINDS[kind];
  write($("about-kind"), kind === "keyframes" ? `${about} ${repeatCommand()}` : about);
  for (const label of $("options").children) label.hidden = !options.includes(label.dataset.option);
  fields.background.parentElement.hidden ||= fields.container.value !== "mp4";
  $("preview").classList.toggle("waiting", previewing);
  $("scrub").hidden = !isVideo(kind) || Boolean(problem);
  write(position, `Frame ${slider.value}`);
  $("cover").hidden = !hides(kind);
  write($("cover").querySelector("p"), coverText());

  const unfinished = [...lanes.byId].reduce(
    (sum, [id, lane]) => sum + (!ids || ids[0] === id) * lane.unfinished,
    0,
  );
  $("unfinished").hidden = !unfinished || kind === "keyframes";
  write(
    $("unfinished").firstElementChild,
    `${plural(unfinished, "row")} ${unfinished === 1 ? "is" : "are"} stale or not tracked. The export has what the page shows now.`,
  );
  $("track-first").disabled = Boolean(model.state.run);
  write($("make"), hides(kind) && !wide ? "Check the cover" : isVideo(kind) ? "Make the video" : "Export");
  showJob(model.state.export ?? {});
}

function showJob({ number, kind, running = false, done, total, cancelled, error, file, note }) {
  const bar = $("outcome").querySelector("progress");
  bar.hidden = $("cancel").hidden = !running;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
  // Not `disabled`, which would take the keyboard's focus away.
  $("make").ariaDisabled = running || starting || Boolean(problem);
  const doing = kind === "cover" ? "Checking the tracks" : "Writing";
  const status = running ? (cancelled ? "Cancelling…" : `${doing}…`) : cancelled ? "Cancelled." : note;
  write($("export-status"), refusal || error || status || (file ? "Done." : ""));
  $("export-status").className = refusal || error ? "problem" : "";
  $("download").hidden = !file;
  if (file) Object.assign($("download"), { href: address(`export/${number}`), textContent: file });
}

form.onsubmit = async (event) => {
  event.preventDefault();
  if ($("make").ariaDisabled === "true") return;
  const wish = wishOf();
  [refusal, starting] = ["", true];
  show();
  try {
    awaited = (await (await post(`export/${hides(wish.kind) && !wide ? "cover" : "file"}`, wish)).json())
      .state.export.number;
    await refresh();
  } catch (error) {
    refusal = error.message;
    preview();
  }
  starting = false;
  followJob();
};

function followJob() {
  const job = model.state.export;
  const share = job?.total ? ` ${Math.floor((100 * job.done) / job.total)}%` : "…";
  write($("export").querySelector("span"), job?.running ? `Exporting${share}` : "Export");
  if (dialog.open) show();
  if (!job || job.running) return;
  if (lastJob !== (lastJob = job.number) && job.kind === "cover") preview();
  if (job.number !== awaited) return;
  awaited = null;
  if (job.file) make("a", { href: address(`export/${job.number}`), download: job.file }).click();
  if (dialog.open) return;
  if (job.error) complain(new Error(job.error));
  else if (job.kind === "cover" && !job.cancelled)
    notify("The cover is checked.", { offer: { title: "See it", action: showExport } });
}

for (const [title, kinds] of Object.entries(GROUPS)) {
  const radio = (value) => make("input", { type: "radio", name: "kind", value, checked: value === "csv" });
  const labels = Object.entries(kinds).map(([value, one]) => make("label", {}, radio(value), one.title));
  $("kinds").append(make("h3", {}, title), ...labels);
}
form.oninput = ({ target }) => {
  // The cover that was seen must be the one that is used.
  if (target !== slider) [wide, refusal] = [null, ""];
  preview();
};
$("cancel").onclick = () => command("export/cancel");
$("track-first").onclick = () => command("run/start");

let previewed;
on("state", followJob);
on("state rows", () => {
  // During a run the rows change too often to preview each time.
  if (dialog.open && !model.state.run && previewed !== (previewed = model.state.version)) preview();
  else if (dialog.open) show();
});
on("opened", () => {
  dialog.close();
  form.reset();
  form.querySelector("[value=csv]").checked = true;
  [awaited, wide, lastJob] = [null, null, ""];
});
