// Talking to the daemon.

import { ask, find, write } from "./dom.js";
import { sentence } from "./format.js";

const READ_TIMEOUT_MS = 4000;
const SEND_TIMEOUT_MS = 15000;

const name = find("#name");
name.value = localStorage.getItem("name") ?? "";
name.oninput = () => localStorage.setItem("name", name.value);

export const linePath = (line, what) => `api/lines/${encodeURIComponent(line)}/${what}`;

/** The answer, or null if there is none in time. */
export async function read(path) {
  try {
    const response = await fetch(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

/** Keeps a token that the address carries, and takes it out of the address bar. */
export function takeTokenFromAddress() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (!fragment.has("token")) return;
  localStorage.setItem("token", fragment.get("token"));
  fragment.delete("token");
  history.replaceState(null, "", location.pathname + `#${fragment}`.replace(/#$/, ""));
}

/**
 * Sends the command that `make` returns, and writes what came of it into the `.outcome` of
 * `place`. True if it was carried out.
 */
export async function carryOut(line, place, make) {
  const outcome = find(".outcome", place);
  if (place.ariaBusy) return false; // a double tap
  place.ariaBusy = "true";
  write(outcome, "");
  try {
    write(outcome, sentence(await send(line, make())));
    outcome.classList.remove("failed");
    return true;
  } catch (error) {
    write(outcome, sentence(error.message));
    outcome.classList.add("failed");
    return false;
  } finally {
    place.ariaBusy = null;
    dispatchEvent(new Event("refresh"));
  }
}

async function send(line, command, refused = false) {
  const response = await fetch(linePath(line, "commands"), {
    method: "POST",
    headers: { Authorization: `Bearer ${await token(refused)}` },
    body: JSON.stringify({ ...command, by: name.value.trim() || "the operator's page" }),
    signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
  }).catch(() => {
    throw new Error("The daemon did not answer. Check whether this was done, once it is back");
  });
  if (response.status === 401) {
    localStorage.removeItem("token");
    return send(line, command, true);
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(`Not done: ${answer.error}`);
  return answer.outcome;
}

async function token(refused) {
  if (!localStorage.getItem("token")) {
    const where = "It is in the file “token” in the daemon's state folder. This browser will keep it.";
    const why = refused ? `That token was refused. ${where}` : where;
    const answer = await ask(find("#ask-token"), { why });
    if (!answer) throw new Error("Not done: a change needs the token");
    localStorage.setItem("token", answer.token.trim());
  }
  return localStorage.getItem("token");
}
