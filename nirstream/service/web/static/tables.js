// The batches and shifts, and a shadow model beside the active one. Each shows only if there is any.

import { fill, find, repeat, write } from "./dom.js";
import { amount, listed, signed, withUnit } from "./format.js";
import { dayText, localised } from "./times.js";

export function showBatches(running, ended, analyte) {
  const batches = [...running, ...ended];
  const panel = find("#batches");
  panel.hidden = !batches.length;
  if (!batches.length) return;
  const figure = (value) => (value === null ? "–" : amount(value, analyte.usual_interval / 3));
  fill(panel, { caption: `${withUnit(analyte)}, from usable values alone` });
  repeat(find("tbody", panel), batches, ({ kind, batch, start }) => [kind, batch, start], (row, batch) => {
    fill(row, {
      name: batch.kind === "shift" ? `Shift ${batch.batch}` : batch.batch,
      period: `${dayText(batch.start)} to ${running.includes(batch) ? "now" : dayText(batch.end)}`,
      mean: figure(batch.mean),
      sd: figure(batch.sd),
      range: batch.usable ? `${figure(batch.least)} to ${figure(batch.most)}` : "–",
      usable: `${Math.floor((100 * batch.usable) / batch.results)}%`,
    });
  });
}

export function showShadow({ shadows }, product) {
  const panel = find("#shadow");
  const shadow = shadows.find((each) => each.product === product.name);
  panel.hidden = !shadow;
  if (!shadow) return;
  fill(panel, { caption: listed(`${shadow.model}, since ${dayText(shadow.since)}`, "it publishes nothing") });
  repeat(find("tbody", panel), shadow.analytes, ({ name }) => name, (row, analyte) => {
    const errors = (of) => {
      const figure = (value) => amount(value, analyte.active.rmse);
      return of ? `${figure(of.rmse)}, bias ${signed(figure(of.bias))}` : "–";
    };
    fill(row, {
      name: withUnit(analyte),
      pairs: String(analyte.pairs),
      active: errors(analyte.active),
      candidate: errors(analyte.candidate),
    });
  });
  repeat(find("ul", panel), shadow.analytes, ({ name }) => name, (item, { conclusion }) => write(item, localised(conclusion)));
}
