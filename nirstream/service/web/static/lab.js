// Taking a sample, sending its lab values, and settling those that are held or did not pair.

import { carryOut } from "./api.js";
import { ask, fill, find, repeat, write } from "./dom.js";
import { dayText, listed, parseNumber, parseTime, secondText, sentence, words, zone } from "./format.js";

const sampleForm = find("#sample");
const valuesForm = find("#values");
write(find("#zone"), `Taken at (${zone}), unless marked above`);

/** `time` is the daemon's. It only names a sample: the daemon times it. */
export function showLabForms(line, time) {
  // Of every product, since the lab may report on one that no longer runs.
  const analytes = new Map(line.products.flatMap((p) => p.analytes).map((a) => [a.name, a]));
  repeat(find(".fields", valuesForm), [...analytes.values()], (a) => a.name, (field, { name, unit }) => {
    fill(field, { label: words(name, unit && `(${unit})`) });
    find("input", field).dataset.analyte = name;
  });
  const automatic = `${new Date(time * 1000).getDate()}-${secondText(time).replaceAll(":", "")}`;
  onSubmit(sampleForm, line, () => ({ command: "sample", sample_id: idIn(sampleForm) || automatic }));
  onSubmit(valuesForm, line, () => ({ command: "lab", samples: [typedSample()] }));
}

export function showLabLists(line, { open_values, awaited_samples }) {
  repeat(find("#awaited"), awaited_samples, (sample) => sample, (option, [id, time]) => {
    Object.assign(option, { value: id, label: `taken ${dayText(time)}` });
  });

  const send = (makeCommand) => carryOut(line.name, find("#open"), makeCommand);
  repeat(find("#open ul"), open_values, (value) => value.number, (item, value) => {
    const { sample_id, sampled_at, analyte, held, number } = value;
    item.dataset.severity = held ? "warning" : "info";
    fill(item, {
      title: `${analyte} ${value.value}`,
      kind: held ? "held" : "not paired",
      sample: listed(sample_id && `Sample ${sample_id}`, sampled_at && dayText(sampled_at)),
      reason: value.reason
        ? sentence(value.reason.replace(/^./, (first) => first.toUpperCase()))
        : `A typing error? The prediction was ${value.prediction.toPrecision(4)}.`,
    });
    // By its number, since a newer sample may carry the same id by now.
    const changeTo = (right) => ({ command: "amend", number, values: { [analyte]: right } });
    const button = (name) => find(`[name=${name}]`, item);
    button("correct").hidden = button("confirm").hidden = !held;
    button("confirm").onclick = () => send(() => ({ command: "confirm", number }));
    button("withdraw").onclick = () => send(() => changeTo(null));
    button("correct").onclick = async () => {
      const answer = await ask(find("#ask-value"), { title: `Correct ${analyte} ${value.value}` });
      if (answer) send(() => changeTo(parseNumber(answer.value.trim(), analyte)));
    };
  });
}

function onSubmit(form, line, makeCommand) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await carryOut(line.name, form, makeCommand)) form.reset();
  };
}

const idIn = (form) => form.elements.sample.value.trim();

function typedSample() {
  const values = [...valuesForm.querySelectorAll("[data-analyte]")]
    .map((input) => [input.dataset.analyte, input.value.trim()])
    .filter(([, text]) => text)
    .map(([analyte, text]) => [analyte, parseNumber(text, analyte)]);
  if (!values.length) throw new Error("Enter at least one value");
  const time = valuesForm.elements.time.value;
  return {
    sample_id: idIn(valuesForm),
    time: time ? parseTime(time) : null,
    values: Object.fromEntries(values),
  };
}
