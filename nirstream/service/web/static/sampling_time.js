// From a typed time of sampling to the one moment that was meant.

import { readLine } from "./api.js";
import { daemonTime } from "./daemon.js";
import { choose } from "./dialogs.js";
import { daySecondText, dayText, moments } from "./times.js";

// Beyond this, a mark is of an earlier sample with the same id.
const MARK_REACH_S = 10 * 86400;
const SAME_S = 60;

/** Resolves to epoch seconds, or to null if a question is cancelled. */
export async function typedTime(text) {
  const year = text.split("-")[0];
  if (!(year >= 2000 && year < 2100)) throw new Error(`Check the year of the time: it is ${year}`);
  const times = moments(text);
  if (!times.length) throw new Error("The clocks skipped that time when they went forward. Check it");
  if (times[0] > daemonTime() + 86400) throw new Error("That time is in the future. Check the date");
  if (times.length === 1) return times[0];
  const [before, after] = times.map(dayText);
  return choose("Which time was it?", "The clocks went back that night, so this time came twice.", [
    [`Before the change: ${before}`, times[0]],
    [`After the change: ${after}`, times[1]],
  ]);
}

/** The same, but it asks if "Sample taken" gave this id another time. */
export async function timeOfSample(line, sample_id, text) {
  const time = await typedTime(text);
  if (time === null || !sample_id) return time;
  const mark = await readLine(line, "mark", { sample_id, time });
  if (!mark) throw new Error("Not done: the daemon did not answer");
  const apartS = Math.abs((mark.time ?? Infinity) - time);
  if (apartS > MARK_REACH_S) return time;
  if (apartS < SAME_S) return mark.time;
  return choose(`When was sample ${sample_id} taken?`, "It was marked at another time than the one typed.", [
    [`As marked: ${daySecondText(mark.time)}`, mark.time],
    [`As typed: ${dayText(time)}`, time],
  ]);
}
