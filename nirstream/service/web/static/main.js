// Polls the daemon, judges whether the page is live, and shows all lines or the chosen one.

import { showAlarms } from "./alarms.js";
import { takeTokenFromAddress } from "./api.js";
import { showChecks } from "./checks.js";
import { ageS, fetchStatus, status } from "./daemon.js";
import { chooseLine, refreshDetail } from "./detail.js";
import { find, write } from "./dom.js";
import { showLabForms } from "./lab.js";
import { showLines } from "./tiles.js";
import { clockText, dayText, duration, localised, zone } from "./times.js";

const POLL_MS = 1000;
const STALE_S = 5;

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
  write(find("#notice"), `The last reload was refused: ${localised(status.reload_error)}`);
  find("#notice").hidden = !status.reload_error;
  find("#detail").hidden = !line;
  showLines(status, line, stale);
  chooseLine(line);
  if (line) {
    showAlarms(line);
    showLabForms(line);
    showChecks(line);
  }
}

async function refreshStatus() {
  if (await fetchStatus()) show();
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
for (const label of document.querySelectorAll(".zone")) write(label, zone);
takeTokenFromAddress();
setInterval(() => ageS() > STALE_S && show(), POLL_MS / 2);
poll(refreshStatus);
poll(refreshDetail);
