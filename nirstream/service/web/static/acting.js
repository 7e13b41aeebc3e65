// Carrying out a change: once however often it is tapped, and with the answer in view.

import { send } from "./api.js";
import { fill, find } from "./dom.js";
import { sentence } from "./format.js";
import { localised } from "./times.js";

// Buttons take no tap for this long after one was tapped, or after they have moved.
const SETTLE_MS = 700;

// An answer speaks of its moment, so it goes. A failure stays until it is closed.
const ANSWER_MS = 12000;

// The daemon's hint for the command line, in whose place the page offers a button.
const UNDO_HINT = /\. `nirstream lab undo --number (\d+)` takes that back/;

const box = find("#answer");
let settleTimer, answerTimer;

/**
 * Sends the command that `make` gives, unless that is null, and shows what came of it. True if it
 * was carried out. `place` takes nothing else meanwhile. The answer offers to `undo` a success with
 * that command, and to try a failure `again` under that label.
 */
export async function carryOut(line, place, make, { undo, again } = {}) {
  if (place.ariaBusy) return false;
  place.ariaBusy = "true";
  try {
    const command = await make();
    if (!command) return false;
    const outcome = await send(line, command);
    const number = outcome.match(UNDO_HINT)?.[1];
    const back = undo ?? (number && { command: "undo", number: Number(number) });
    answer(line, outcome.replace(UNDO_HINT, ""), back && ["Undo", () => carryOut(line, box, () => back)]);
    return true;
  } catch ({ message }) {
    const dialog = place.closest("dialog[open]");
    if (dialog) fill(dialog, { problem: sentence(localised(message)) });
    else answer(line, message, again && [again, () => carryOut(line, place, make, { again })], true);
    return false;
  } finally {
    place.ariaBusy = null;
    settle();
    dispatchEvent(new Event("refresh"));
  }
}

/** For a change that needs no more than its button. */
export const act = (line, command, more) => carryOut(line, find("#actions"), () => command, more);

function answer(line, text, offer, failed = false) {
  const [label, onclick] = offer || [""];
  fill(box, { line, text: sentence(localised(text)), offer: label });
  find("[data-text=offer]", box).onclick = onclick;
  box.classList.toggle("failed", failed);
  box.hidden = false;
  clearTimeout(answerTimer);
  if (!failed) answerTimer = setTimeout(close, ANSWER_MS);
}

function close() {
  box.hidden = true;
}

function settle() {
  document.body.classList.add("settling");
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MS);
}

find("[name=close]", box).onclick = close;
addEventListener("click", ({ target }) => target.closest(":is(#actions, #answer, dialog) button") && settle());
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
for (const list of document.querySelectorAll(".cards")) {
  new MutationObserver(settle).observe(list, { childList: true });
}
