// Which stretch of time the trend shows: its span, and an end that is now or in the past.

import { daemonTime } from "./daemon.js";
import { fill, find } from "./dom.js";
import { fieldText, fullText } from "./times.js";

const EARLIEST = Date.UTC(2001, 0) / 1000;

const form = find("#period");
const { span, day, earlier, later, now } = form.elements;
let end = null;

/** As the trend's query. */
export const period = () => ({ span_s: span.value, ...(end && { end }) });

export function returnToNow() {
  moveTo(Infinity);
}

function moveTo(time) {
  end = time < daemonTime() - 1 ? Math.round(Math.max(time, EARLIEST)) : null;
  later.disabled = !end;
}

/** Of the trend on show. */
export function showPeriod({ start, end }, past) {
  if (document.activeElement !== day) day.value = fieldText(end - 1).slice(0, 10);
  find("#past").hidden = !past;
  fill(form, { past: `${fullText(start)} to ${fullText(end)}` });
}

function change(time) {
  moveTo(time);
  dispatchEvent(new Event("choice"));
}

earlier.onclick = () => change((end ?? daemonTime()) - span.value / 2);
later.onclick = () => change(end + span.value / 2);
now.onclick = () => change(Infinity);
form.onsubmit = (event) => event.preventDefault();
form.onchange = ({ target }) => {
  if (target !== day) return dispatchEvent(new Event("choice"));
  const midnight = new Date(`${day.value}T24:00`) / 1000;
  if (!(midnight > EARLIEST)) return; // it is still being typed
  if (span.value < 86400) span.value = 86400;
  change(midnight);
};
