// Talking to the daemon. A change carries the token and a name, which this browser keeps.

import { ask } from "./dialogs.js";
import { find } from "./dom.js";

const READ_TIMEOUT_MS = 4000;
const SEND_TIMEOUT_MS = 15000;

const nameField = find("#name");
nameField.value = localStorage.getItem("name") ?? "";
nameField.oninput = () => localStorage.setItem("name", nameField.value);

const linePath = (line, what) => `api/lines/${encodeURIComponent(line)}/${what}`;

/** The answer, or null if there is none in time. */
export async function read(path) {
  try {
    const response = await fetch(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

export const readLine = (line, what, query = {}) => read(linePath(line, `${what}?${new URLSearchParams(query)}`));

/** Keeps a token that the address carries, and takes it out of the address bar. */
export function takeTokenFromAddress() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (!fragment.has("token")) return;
  localStorage.setItem("token", fragment.get("token"));
  fragment.delete("token");
  history.replaceState(null, "", location.pathname + `#${fragment}`.replace(/#$/, ""));
}

/** Resolves to what came of the command, or throws an error whose message is for the operator. */
export async function send(line, command, refused = false) {
  const { token, by } = await identity(refused);
  const response = await fetch(linePath(line, "commands"), {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify({ ...command, by }),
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

async function identity(refused) {
  const [token, by] = [localStorage.getItem("token"), nameField.value.trim()];
  if (token && by) return { token, by };
  const answer = await ask(find("#ask-identity"), {
    texts: { problem: refused ? "That token was refused." : "" },
    values: { by },
    without: token ? ["token"] : [],
  });
  if (!answer) throw new Error(`Not done: a change needs ${token ? "your name" : "the token"}`);
  nameField.value = answer.by.trim();
  localStorage.setItem("name", nameField.value);
  localStorage.setItem("token", token || answer.token.trim());
  return identity(false);
}
