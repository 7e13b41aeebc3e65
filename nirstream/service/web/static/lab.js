// Taking a sample, and sending its lab values.

import { carryOut } from "./acting.js";
import { daemonTime } from "./daemon.js";
import { fill, find, repeat } from "./dom.js";
import { parseNumber, withUnit } from "./format.js";
import { timeOfSample } from "./sampling_time.js";
import { dayText, fieldText, localised, secondText } from "./times.js";

const sampleForm = find("#sample");
const valuesForm = find("#values");

export function showLabForms(line) {
  // Of every product, since the lab may report on one that no longer runs.
  const all = [...line.collecting, ...line.products.flatMap((product) => product.analytes)];
  const analytes = [...new Map(all.map((analyte) => [analyte.name, analyte])).values()];
  repeat(find(".fields", valuesForm), analytes, ({ name }) => name, (field, analyte) => {
    fill(field, { label: withUnit(analyte) });
    find("input", field).dataset.analyte = analyte.name;
  });

  fill(find("#lab"), { request: line.sample_request ? `Please take a sample. ${localised(line.sample_request.message)}` : "" });
  find("button", sampleForm).classList.toggle("primary", Boolean(line.sample_request));
  onSubmit(sampleForm, () => takeSample(line.name));
  onSubmit(valuesForm, () => carryOut(line.name, valuesForm, () => typedValues(line.name)));
}

/** The samples that were taken and have no value yet: pairs of id and time, the latest first. */
export function showAwaited(samples) {
  repeat(find("#awaited"), samples, (sample) => sample, (option, [id, time]) => {
    Object.assign(option, { value: id, label: `taken ${dayText(time)}` });
  });
  const [id, time] = samples[0] ?? [];
  fill(sampleForm, { last: id ? `Last taken: ${id} (${dayText(time)})` : "" });
}

/** A field that was typed into while the answer was on its way keeps its text. */
function onSubmit(form, submit) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const sent = [...form.querySelectorAll("input")].map((field) => [field, field.value]);
    if (!(await submit())) return;
    for (const [field, text] of sent) if (field.value === text) field.value = "";
  };
}

/** Its time is that of the tap, however long a question or the network then takes. */
function takeSample(line) {
  const time = daemonTime();
  const automatic = fieldText(time).slice(8).replace("T", "-").replaceAll(":", "");
  const command = { command: "sample", sample_id: idIn(sampleForm) || automatic, time };
  return carryOut(line, sampleForm, () => command, { again: `Send the sample of ${secondText(time)} again` });
}

async function typedValues(line) {
  const values = [...valuesForm.querySelectorAll("[data-analyte]")]
    .map((input) => [input.dataset.analyte, input.value.trim()])
    .filter(([, text]) => text)
    .map(([analyte, text]) => [analyte, parseNumber(text, analyte)]);
  const [sample_id, typed] = [idIn(valuesForm), valuesForm.elements.time.value];
  if (!values.length) throw new Error("Enter at least one value");
  if (!sample_id && !typed) throw new Error("Enter the sample's id, or the time at which it was taken");
  const sample = { sample_id, values: Object.fromEntries(values) };
  if (typed) sample.time = await timeOfSample(line, sample_id, typed);
  return sample.time === null ? null : { command: "lab", samples: [sample] };
}

const idIn = (form) => form.elements.sample.value.trim();
