// The chosen line's alarms, and its maintenance switch.

import { carryOut } from "./api.js";
import { ask, fill, find, repeat, write } from "./dom.js";
import { dayText, listed } from "./format.js";

const TITLES = {
  rmse_high: "Large errors",
  residual_drift: "Drift against the lab",
  spectral_drift: "The spectra have changed",
  out_of_spec: "Product out of spec",
  bad_spectra: "Bad spectra",
  no_spectra: "No spectra",
  no_product: "No product",
  lab_overdue: "Lab value overdue",
  lab_held: "Lab value held",
  data_gap: "Data were lost",
  clock_skew: "Wrong clock",
  broker_down: "Broker out of reach",
  storage_low: "Storage low",
  product_unsure: "Which product is running?",
  model_refused: "Model file refused",
  messages_refused: "Messages refused",
  message_set_aside: "A message was set aside",
  broker_limited: "Broker too limited",
  reference_old: "Old references",
  white_changed: "The white reference has changed",
};
const SEVERITIES = ["critical", "warning", "info"];
const STATES = {
  active: (alarm) => `New, since ${dayText(alarm.since)}`,
  acknowledged: (alarm) => `Acknowledged, present since ${dayText(alarm.since)}`,
  returned: (alarm) => `Back to normal since ${dayText(alarm.since)}`,
  shelved: (alarm) => `Shelved until ${dayText(alarm.shelved_until)}`,
};

const panel = find("#alarms");

function byUrgency(a, b) {
  const severity = SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
  return b.active - a.active || severity || b.since - a.since;
}

export function showAlarms(line) {
  const send = (command) => carryOut(line.name, panel, () => command);
  const key = ({ alarm, product, analyte }) => ({ alarm, product, analyte });

  find(".none", panel).hidden = line.alarms.length > 0;
  repeat(find("ul", panel), [...line.alarms].sort(byUrgency), key, (item, alarm) => {
    const title = listed(TITLES[alarm.alarm] ?? alarm.alarm, alarm.product, alarm.analyte);
    const shelve = (duration_s, why) => send({ command: "shelve", ...key(alarm), duration_s, why });
    const offer = (name, offered, onclick) => {
      Object.assign(find(`[name=${name}]`, item), { hidden: !offered, onclick });
    };
    Object.assign(item.dataset, { state: alarm.state, severity: alarm.severity });
    fill(item, {
      title,
      severity: alarm.severity,
      state: STATES[alarm.state](alarm),
      message: alarm.present ? alarm.message : "",
      advice: alarm.active ? alarm.advice : "",
    });
    offer("acknowledge", ["active", "returned"].includes(alarm.state), () => {
      send({ command: "acknowledge", ...key(alarm) });
    });
    offer("shelve", alarm.state !== "shelved", async () => {
      const answer = await ask(find("#ask-shelve"), { title });
      if (answer) shelve(Number(answer.duration), answer.why);
    });
    offer("unshelve", alarm.state === "shelved", () => shelve(0));
  });

  const maintenance = find("#maintenance");
  const on = line.state === "maintenance";
  maintenance.ariaChecked = String(on);
  maintenance.onclick = () => send({ command: "state", maintenance: !on });
  write(find("b", maintenance), on ? "on" : "off");
}
