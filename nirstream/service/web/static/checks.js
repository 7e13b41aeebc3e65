// Check standards: starting and ending a check, how each stands, and the chart of their moves.

import { act, carryOut } from "./acting.js";
import { ask, choose } from "./dialogs.js";
import { fill, find, offer, repeat } from "./dom.js";
import { amount, capital, listed, sentence, signed, withUnit, words } from "./format.js";
import { chart, extent, timeAxis } from "./plot.js";
import { dayText, localised } from "./times.js";

// What the card says, and how serious that is.
const OUTCOMES = {
  baseline: ["Baseline", ""],
  passed: ["Passed", ""],
  suspect: ["Check again", "warning"],
  failed: ["Failed", "critical"],
  void: ["Did not count", "warning"],
};
const PENS = ["trace", "product", "lab"];

const panel = find("#checks");
const chartPanel = find("#check-chart");
const show = chart(chartPanel, { time: true, x: timeAxis, y: { label: "Move" } });

const scanning = (standard) => ({ command: "state", standard });

export function showChecks({ name: line, checks, standard }) {
  const warning = `Every scan now counts as the standard “${standard}”. End the check before product runs again.`;
  fill(panel, { scanning: standard && warning });
  offer(panel, {
    begin: !standard && (() => beginNamed(line)),
    end: standard && (() => act(line, scanning(""))),
  });
  repeat(find("ul", panel), checks, ({ name }) => name, (card, check) => {
    const [outcome, severity] = OUTCOMES[check.outcome];
    const moves = check.moves.filter(({ analyte }) => analyte).map(moveText);
    card.dataset.severity = severity || (check.overdue ? "info" : "");
    fill(card, {
      title: check.name,
      outcome: check.overdue && !severity ? "Overdue" : outcome,
      times: listed(check.checked && `Checked ${dayText(check.checked)}`, check.due && `due ${dayText(check.due)}`),
      moves: [sentence(capital(localised(check.reason))), ...moves].filter(Boolean).join("\n"),
    });
    offer(card, {
      check: !standard && (() => act(line, scanning(check.name))),
      more: () => rebaseOrRetire(line, check.name),
    });
  });
}

function moveText({ product, analyte, unit, move, limit }) {
  return words(listed(product, analyte), signed(amount(move, limit)), unit, `(limit ± ${amount(limit, limit)})`);
}

function beginNamed(line) {
  const dialog = find("#ask-standard");
  ask(dialog, {
    texts: { problem: "" },
    accept: ({ standard }) => carryOut(line, dialog, () => scanning(standard.trim())),
  });
}

async function rebaseOrRetire(line, standard) {
  const question =
    "A new baseline is right if the standard was replaced. If the instrument has changed, it hides that fault.";
  const command = await choose(`The standard “${standard}”`, question, [
    ["Make the latest check its baseline", "baseline"],
    ["Stop using it", "retire_standard"],
  ]);
  if (command) act(line, { command, standard });
}

/** `records` are the checks of one analyte, oldest first. */
export function showCheckChart(records, analyte) {
  chartPanel.hidden = !records.length;
  if (!records.length) return;
  const { limit } = records.at(-1);
  const standards = [...new Set(records.map(({ standard }) => standard))];
  const penOf = (standard) => PENS[standards.indexOf(standard) % PENS.length];
  const reach = Math.max(1.6 * limit, ...records.map(({ move }) => 1.15 * Math.abs(move)));
  const times = records.map(({ time }) => time);
  repeat(find(".key", chartPanel), standards, (standard) => standard, (entry, standard) => {
    entry.textContent = standard;
    entry.style.setProperty("--tone", `var(--${penOf(standard)})`);
  });
  show({
    texts: { empty: "", caption: `How far ${withUnit(analyte)} has moved since the baseline` },
    x: extent([...times, times.at(-1) - 3600], 0.03),
    y: [-reach, reach],
    over(pens) {
      pens.limit(limit, "reads higher", true);
      pens.limit(-limit, "reads lower", false);
      for (const standard of standards) {
        const own = records.filter((record) => record.standard === standard);
        pens.path(own.map(({ time, move }) => [time, move]), penOf(standard), 2);
        for (const { time, move, outcome } of own) {
          const pen = OUTCOMES[outcome][1] || penOf(standard);
          pens.dot([time, move], outcome === "baseline" ? "panel" : pen, pen, 3);
        }
      }
    },
  });
}
