// The lab values that need a person, the recent samples, and correcting either.
// A command names a value by its number, since a newer sample may carry the same id by now. It also
// says which values were on show, so that it is refused if someone else has changed them.

import { act, carryOut } from "./acting.js";
import { readLine } from "./api.js";
import { ask } from "./dialogs.js";
import { fill, find, offer, repeat } from "./dom.js";
import { capital, exact, listed, parseNumber, sentence, words } from "./format.js";
import { typedTime } from "./sampling_time.js";
import { dayText, fieldText, localised } from "./times.js";

// A sample that took longer than this is a composite, whose end can be corrected too.
const COMPOSITE_S = 60;

const recent = find("#recent");
const search = find("input", recent);

const byAnalyte = (values, pick) => Object.fromEntries(values.map((value) => [value.analyte, pick(value)]));
const naming = (values) => ({ number: values[0].number, seen: byAnalyte(values, ({ value }) => value) });
const valueText = ({ analyte, value, unit }) => words(analyte, value === null ? "withdrawn" : words(exact(value), unit));
const predictionText = ({ prediction }) => exact(Number(prediction.toPrecision(4)));
const timeText = ({ sampled_at }) => (sampled_at ? dayText(sampled_at) : "time unknown");

export function showOpenValues(line, values) {
  repeat(find("#open"), values, ({ number }) => number, (card, value) => {
    const { sample_id, held, reason, spectra } = value;
    const question = held && !spectra;
    card.dataset.severity = held ? "warning" : "info";
    fill(card, {
      title: valueText(value),
      kind: question ? "question" : held ? "held" : "not paired",
      sample: listed(sample_id && `Sample ${sample_id}`, timeText(value)),
      reason: reason
        ? sentence(capital(localised(reason)))
        : words("A typing error?", value.prediction !== null && `The prediction was ${predictionText(value)}.`),
      confirm: question ? "A new sample" : "Confirm",
    });
    offer(card, {
      correct: () => correct(line, [value]),
      confirm: held && (() => act(line, { command: "confirm", ...naming([value]) })),
      withdraw: () => withdraw(line, [value]),
    });
  });
}

/** Resolves to null while the list is folded away. */
export const fetchRecent = (line) => (recent.open ? readLine(line, "samples", { sample_id: search.value.trim() }) : null);

export function showRecent(line, values) {
  const numbers = [...new Set(values.map(({ sample }) => sample))];
  const samples = numbers.map((number) => values.filter(({ sample }) => sample === number));
  find(".none", recent).hidden = samples.length > 0;
  repeat(find("ul", recent), samples, ([{ sample }]) => sample, (card, values) => {
    const standing = values.filter(({ value }) => value !== null);
    fill(card, { title: values[0].sample_id || "No id", time: timeText(values[0]), values: values.map(describe).join("\n") });
    offer(card, {
      correct: () => correct(line, values),
      withdraw: standing.length > 0 && (() => withdraw(line, standing)),
    });
  });
}

function describe(value) {
  if (value.value === null) return valueText(value);
  const paired = value.prediction === null ? "paired" : `predicted ${predictionText(value)}`;
  return `${valueText(value)}, ${value.held ? "held" : value.spectra ? paired : "not paired"}`;
}

function withdraw(line, values) {
  const { number, seen } = naming(values);
  const none = byAnalyte(values, () => null);
  act(line, { command: "amend", number, values: none, seen }, { undo: { command: "undo", number, seen: none } });
}

/** `values` are of one sample. */
function correct(line, values) {
  const dialog = find("#ask-correction");
  const { sample_id, sampled_at, until } = values[0];
  const composite = until - sampled_at > COMPOSITE_S;
  const before = { id: sample_id, time: sampled_at ? fieldText(sampled_at) : "", end: composite ? fieldText(until) : "" };
  repeat(find(".fields", dialog), values, ({ analyte }) => analyte, (field, { analyte, value, unit, spectra }) => {
    // Only a pair is in the model's unit, as a corrected value must be.
    const hint = spectra ? unit : `the lab gave ${unit}; a new value counts in the model's unit`;
    fill(field, { label: words(analyte, unit && `(${hint})`) });
    find("input", field).name = `value ${analyte}`;
    before[`value ${analyte}`] = value === null ? "" : exact(value);
  });
  ask(dialog, {
    texts: { title: words("Correct the sample", sample_id), problem: "" },
    values: before,
    without: composite ? [] : ["end"],
    accept: (fields) => carryOut(line, dialog, () => amendment(values, before, fields)),
  });
}

/** It holds only what was changed. */
async function amendment(values, before, fields) {
  const command = { command: "amend", ...naming(values), values: {}, why: fields.why };
  for (const { analyte } of values) {
    const text = fields[`value ${analyte}`].trim();
    if (text !== before[`value ${analyte}`]) command.values[analyte] = text ? parseNumber(text, analyte) : null;
  }
  if (fields.id.trim() !== before.id) command.new_id = fields.id.trim();
  const moved = (name) => Date.parse(fields[name] ?? "") !== Date.parse(before[name]) && (fields[name] || before[name]);
  if (!moved("time") && !moved("end")) return command;
  if (!fields.time) throw new Error("Enter the time at which it was taken");
  for (const name of fields.end ? ["time", "end"] : ["time"]) {
    command[name] = await typedTime(fields[name]);
    if (command[name] === null) return null;
  }
  return command;
}

recent.ontoggle = search.oninput = () => dispatchEvent(new Event("refresh"));
