// Choosing or dropping a video. Browsers keep a file's path to themselves, so the server gets a copy.
import { address } from "./api.js";
import { $ } from "./dom.js";
import { complain, dismiss } from "./notices.js";
import { refresh } from "./sync.js";

export const chooseVideo = () => $("file").click();

async function open(file) {
  if (!file || document.querySelector("#opening[open], #stopped[open]")) return;
  const [dialog, request] = [$("opening"), new XMLHttpRequest()];
  const [bar, status] = dialog.querySelectorAll("progress, p");
  dismiss();
  $("exporting").close();
  dialog.querySelector("h2").textContent = `Opening ${file.name}`;
  [bar.value, status.textContent, $("abort").disabled] = [0, "Copying…", false];
  dialog.onclose = () => dialog.open || request.abort();
  dialog.showModal();
  // Unlike fetch, this tells how far it has come.
  request.upload.onprogress = ({ loaded, total }) => {
    bar.value = loaded / (total || 1);
    status.textContent = `Copying: ${Math.floor(loaded / 1e6)} of ${Math.ceil(total / 1e6)} MB`;
  };
  request.upload.onload = () => {
    bar.removeAttribute("value");
    // The server has it all by now, and opens it either way.
    [status.textContent, $("abort").disabled] = ["Counting its frames…", true];
  };
  request.open("PUT", address("/video", { name: file.name }));
  request.send(file);
  await new Promise((resolve) => (request.onloadend = resolve));
  if (request.status === 200) await refresh().catch(complain);
  else if (dialog.open) complain(new Error(request.responseText || unreadable(file)));
  dialog.close();
}

const unreadable = ({ name }) =>
  `Cannot open ${name} from here. For a folder of images, or a very large video, run keepsight ui with its path.`;

const hasFiles = (event) => event.dataTransfer.types.includes("Files");

$("open").onclick = $("choose").onclick = chooseVideo;
$("abort").onclick = () => $("opening").close();
$("file").onchange = () => {
  open($("file").files[0]);
  // So that the same file can be chosen again.
  $("file").value = "";
};
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  $("dropping").hidden = false;
});
addEventListener("dragleave", ({ relatedTarget }) => ($("dropping").hidden ||= !relatedTarget));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  $("dropping").hidden = true;
  const { files } = event.dataTransfer;
  if (files.length > 1)
    complain(new Error("Drop one video. For a folder of images, run keepsight ui with its path."));
  else open(files[0]);
});
