// Requests to the server.
import { model } from "./model.js";

const TOKEN = new URLSearchParams(location.search).get("token");
// Undo goes through this tab's own edits first, so the name outlasts a reload.
const TAB = (sessionStorage.tab ??= crypto.getRandomValues(new Uint32Array(2)).join(""));

export class Unreachable extends Error {}

// A path is about the open video, unless it begins with a slash.
export function address(path, query = {}) {
  const whole = path.startsWith("/") ? path : `/${model.state.video.key}/${path}`;
  return `/api${whole}?${new URLSearchParams({ ...query, tab: TAB, token: TOKEN })}`;
}

export const get = (path, query) => send(address(path, query));

export const post = (path, body = {}, options = {}) =>
  send(address(path), {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json" },
    ...options,
  });

async function send(url, options) {
  const response = await fetch(url, options).catch(() => null);
  // A server that was started again on this port has another token.
  if (!response || response.status === 403) throw new Unreachable("Keepsight has stopped.");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const idsOf = (response) => (response.headers.get("X-Ids").match(/\d+/g) ?? []).map(Number);
