// The chosen line's alarms, and its maintenance switch.

import { act, carryOut } from "./acting.js";
import { ask, choose } from "./dialogs.js";
import { fill, find, offer, repeat, write } from "./dom.js";
import { listed } from "./format.js";
import { dayText, localised } from "./times.js";

const SEVERITIES = ["critical", "warning", "info"];
const STATES = {
  active: (alarm) => `New, since ${dayText(alarm.since)}`,
  acknowledged: (alarm) => `Acknowledged, present since ${dayText(alarm.since)}`,
  returned: (alarm) => `Back to normal since ${dayText(alarm.since)}`,
  shelved: (alarm) => `Shelved until ${dayText(alarm.shelved_until)}`,
};

const panel = find("#alarms");
const keyOf = ({ alarm, product, analyte }) => ({ alarm, product, analyte });

function byUrgency(a, b) {
  const severity = SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
  return b.active - a.active || severity || b.since - a.since;
}

export function showAlarms(line) {
  find(".none", panel).hidden = line.alarms.length > 0;
  repeat(find("ul", panel), [...line.alarms].sort(byUrgency), keyOf, (card, alarm) => {
    showAlarm(card, alarm, line.name);
  });

  const maintenance = find("#maintenance");
  const on = line.state === "maintenance";
  maintenance.ariaChecked = String(on);
  maintenance.onclick = () => act(line.name, { command: "state", maintenance: !on });
  write(find("b", maintenance), on ? "on" : "off");
}

function showAlarm(card, alarm, line) {
  const { state, severity, present } = alarm;
  const title = listed(alarm.title, alarm.product, alarm.analyte);
  const shelving = (duration_s, why) => ({ command: "shelve", ...keyOf(alarm), duration_s, why });
  Object.assign(card.dataset, { state, severity });
  fill(card, {
    title,
    severity,
    state: STATES[state](alarm),
    message: present ? localised(alarm.message) : "",
    advice: alarm.active ? alarm.advice.replace(/`(.*?)`/g, "“$1”") : "",
  });
  const unseen = state === "active" || state === "returned";
  offer(card, {
    acknowledge: unseen && (() => act(line, { command: "acknowledge", ...keyOf(alarm) })),
    shelve: state !== "shelved" && (() => shelve(line, title, shelving)),
    unshelve: state === "shelved" && (() => act(line, shelving(0))),
    white: alarm.alarm === "white_changed" && present && (() => acceptWhite(line)),
  });
}

function shelve(line, title, shelving) {
  const dialog = find("#ask-shelve");
  ask(dialog, {
    texts: { title, problem: "" },
    accept: ({ duration, why }) => carryOut(line, dialog, () => shelving(Number(duration), why)),
  });
}

async function acceptWhite(line) {
  const question =
    "Do so only if the lamp or the white tile was changed. If the tile is dirty, every value from now on will be wrong.";
  const command = await choose("Accept the new white reference?", question, [["Accept it", { command: "accept_white" }]]);
  if (command) act(line, command);
}
