// Short messages over the picture.
import { Unreachable } from "./api.js";
import { $ } from "./dom.js";

let timer;

// `offer` is a button's { title, action }. A problem stays until it is dismissed or replaced.
export function notify(text, { offer, problem = false } = {}) {
  $("notice").querySelector("span").textContent = text;
  Object.assign($("notice"), { hidden: false, className: problem ? "problem" : "" });
  Object.assign($("offer"), { hidden: !offer, textContent: offer?.title ?? "" });
  $("offer").onclick = () => {
    dismiss();
    offer.action();
  };
  clearTimeout(timer);
  if (!problem) timer = setTimeout(dismiss, offer ? 9000 : 3500);
}

export function dismiss() {
  $("notice").hidden = true;
}

// That the server is gone has a dialog of its own.
export function complain(error) {
  if (!(error instanceof Unreachable)) notify(error.message, { problem: true });
}

$("dismiss").onclick = dismiss;
