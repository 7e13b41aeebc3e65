// A tile's numbers: each analyte's value, or how many samples it has while the line is collecting.

import { fill, find, repeat } from "./dom.js";
import { amount, exact, listed, words } from "./format.js";
import { HEALTH, judge, productOf } from "./verdicts.js";

// An interval this many times the usual one is pointed out.
const WIDE = 1.5;

export function showReadings(tile, line, stale) {
  const product = productOf(line);
  const whole = judge(line, stale);
  const judged = product.analytes.map((analyte) => ({ analyte, ...judge(line, stale, analyte) }));
  const mixed = judged.some(({ health }) => health !== whole.health);
  repeat(find(".readings", tile), judged, ({ analyte }) => analyte.name, (element, { analyte, health, reason }) => {
    const known = !stale && analyte.value !== null;
    element.dataset.health = health;
    find(".trust", element).classList.toggle("same", health === whole.health);
    fill(element, {
      name: listed(analyte.name, analyte.indicative && "indicative"),
      trust: known && mixed ? HEALTH[health][0] : "",
      why: known && reason !== whole.reason ? reason : "",
      flag: known && isOffSpec(line, product, analyte) ? offSpecText(analyte) : "",
      ...figures(analyte, known),
    });
    showGauge(find(".gauge", element), analyte, known);
  });

  const collected = product.model ? [] : line.collecting;
  repeat(find(".collected", tile), collected, ({ name }) => name, (element, { name, unit, samples, low, high }) => {
    fill(element, {
      analyte: name,
      samples: stale ? "– –" : `${samples} ${samples === 1 ? "sample" : "samples"}`,
      range: samples && !stale ? words(`from ${exact(low)} to ${exact(high)}`, unit) : "",
    });
  });
}

function isOffSpec({ alarms }, product, { name }) {
  return alarms.some((a) => a.alarm === "out_of_spec" && a.present && a.product === product.name && a.analyte === name);
}

/** The alarm follows the smoothed value, so the latest one may well be within the limits. */
function offSpecText({ name, smoothed, unit, usual_interval }) {
  const figure = smoothed === null ? "" : words(amount(smoothed, usual_interval), unit);
  return `Product out of spec: ${words("smoothed", name, figure)}`;
}

/** The digits follow the usual interval, so that they do not come and go with each spectrum. */
function figures({ value, unit, interval, usual_interval: usual }, known) {
  if (!known) return { value: "– –", unit: "", interval: "", usual: "" };
  return {
    value: amount(value, usual),
    unit,
    interval: `± ${amount(interval, Math.max(usual, interval / 2))}`,
    usual: interval > WIDE * usual ? `Less certain than usual (± ${amount(usual, usual)})` : "",
  };
}

/** The allowed range takes the middle three fifths. An open side gets the same room. */
function showGauge(gauge, { value, interval, usual_interval: usual, low, high }, known) {
  gauge.hidden = !known || (low === null && high === null);
  if (gauge.hidden) return;
  fill(gauge, { low: low === null ? "" : `min ${exact(low)}`, high: high === null ? "" : `max ${exact(high)}` });
  const [from, to] = [low ?? high - 8 * usual, high ?? low + 8 * usual];
  const place = (x) => `${Math.min(Math.max(20 + (60 * (x - from)) / (to - from), 0), 100)}%`;
  const places = { low: low ?? -Infinity, high: high ?? Infinity, from: value - interval, to: value + interval, value };
  for (const [key, x] of Object.entries(places)) gauge.style.setProperty(`--${key}`, place(x));
}
