// Polls the daemon, judges whether the page is live, and shows all lines or the chosen one.

import { showAlarms } from "./alarms.js";
import { read, takeTokenFromAddress } from "./api.js";
import { chooseLine, refreshDetail } from "./detail.js";
import { find, write } from "./dom.js";
import { clockText, dayText, duration } from "./format.js";
import { showLabForms } from "./lab.js";
import { showLines } from "./tiles.js";

const POLL_MS = 1000;
const STALE_S = 5;

let status = null;
let askedAt = clocks();

// Only the time that has passed is used, never the time of day. The first clock may stop while a
// tablet sleeps and the second may be set back, so the one that has moved further counts.
function clocks() {
  return [performance.now(), Date.now()];
}

function ageS() {
  return Math.max(...clocks().map((now, i) => now - askedAt[i])) / 1000;
}

function chosenLine() {
  const name = new URLSearchParams(location.hash.slice(1)).get("line");
  return status.lines.find((line) => line.name === name || status.lines.length === 1);
}

function show() {
  const stale = ageS() > STALE_S;
  const since = status ? ` The last data are from ${dayText(status.time)}.` : "";
  document.body.classList.toggle("stale", stale);
  find("#stale").hidden = !stale;
  write(find("#stale-since"), stale ? `No answer for ${duration(ageS())}.${since}` : "");
  if (!status) return;

  const line = chosenLine();
  write(find("#clock"), stale ? "" : clockText(status.time));
  write(find("#notice"), `The last reload was refused: ${status.reload_error}`);
  find("#notice").hidden = !status.reload_error;
  find("#detail").hidden = !line;
  showLines(status, line, stale);
  chooseLine(line);
  if (line) {
    showAlarms(line);
    showLabForms(line, status.time);
  }
}

async function refreshStatus() {
  const asked = clocks();
  const answer = await read("api/status");
  if (!answer || asked[0] < askedAt[0]) return;
  if (status && answer.version !== status.version) location.reload();
  [status, askedAt] = [answer, asked];
  show();
}

async function poll(refresh) {
  try {
    await refresh();
  } finally {
    setTimeout(poll, POLL_MS, refresh);
  }
}

addEventListener("hashchange", () => {
  takeTokenFromAddress();
  show();
  scrollTo(0, 0);
});
addEventListener("refresh", refreshStatus);
document.addEventListener("visibilitychange", show);
takeTokenFromAddress();
setInterval(() => ageS() > STALE_S && show(), POLL_MS / 2);
poll(refreshStatus);
poll(refreshDetail);
