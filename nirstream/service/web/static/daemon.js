// The daemon's latest status, how old that is, and so the daemon's time. The tablet's own time of
// day is never used.

import { read } from "./api.js";

export let status = null;
let askedAt = clocks();

// The first clock may stop while a tablet sleeps and the second may be set back, so the one that
// has moved further counts.
function clocks() {
  return [performance.now(), Date.now()];
}

export const ageS = () => Math.max(...clocks().map((now, i) => now - askedAt[i])) / 1000;
export const daemonTime = () => status.time + ageS();

/** True if there is a newer one. */
export async function fetchStatus() {
  const asked = clocks();
  const answer = await read("api/status");
  if (!answer || asked[0] < askedAt[0]) return false;
  if (status && answer.version !== status.version) location.reload();
  [status, askedAt] = [answer, asked];
  return true;
}
