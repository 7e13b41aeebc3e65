// The evidence for a line's status: its spectrum, and its predictions against the lab.

import { find } from "./dom.js";
import { amount, listed, words } from "./format.js";
import { colour } from "./pens.js";
import { chart, edge, extent, line } from "./plot.js";

const NO_PAIRS = "No lab value has paired with this model yet.";

const ofLimit = (share) => (share < 2 ? `${Math.round(100 * share)}% of` : `${amount(share, share)} times`);

let axisUnit = "";
const spectrumChart = chart(find("#spectrum"), {
  series: [edge(), edge(), line()],
  bands: [{ series: [1, 2], fill: colour("band") }],
  x: { label: () => axisUnit || "Channel" },
  y: { label: "Absorbance" },
});
const agreementChart = chart(find("#agreement"), { x: { label: "Lab" }, y: { label: "Prediction" } });
const controlChart = chart(find("#control"), {
  x: { label: "Lab values ago", incrs: [1, 2, 5, 10, 20], values: (_, ticks) => ticks.map((t) => `${-t}`) },
  y: { label: "Sigmas" },
});

export function showSpectrum({ unit, axis, current, low, high, unfamiliar, t2, q }) {
  const curves = [high, low, current].map((curve) => curve ?? axis.map(() => null));
  const screened = q === null ? "" : `Q at ${ofLimit(q)} its limit, T² at ${ofLimit(t2)} its own`;
  axisUnit = unit;
  spectrumChart({
    texts: {
      empty: current || low ? "" : "No current spectrum.",
      caption: current ? screened : "No current spectrum",
      band: low ? "Calibration" : "",
      hatch: unfamiliar.includes(true) ? "Unfamiliar" : "",
    },
    data: [axis, ...curves],
    x: [axis[0], axis.at(-1)],
    y: extent(curves.flat()),
    under: (pens) => pens.hatch(axis.flatMap((x, i) => (unfamiliar[i] ? [[x, axis[i + 1] ?? x]] : []))),
  });
}

export function showAgreement({ pairs, window_pairs }, { accuracy, unknown, usual_interval: interval, unit }) {
  const points = pairs.map(([, , , lab, prediction]) => [lab, prediction]);
  const [from, to] = extent(points.flat().flatMap((value) => [value - interval, value + interval]), 0.02);
  const figure = (value) => amount(value, interval / 3);
  const statistics = ({ rmse, rmse_limit, bias }) =>
    listed(words(`RMSE ${figure(rmse)}`, unit, `(limit ${figure(rmse_limit)})`), `bias ${figure(bias)}`);
  agreementChart({
    texts: {
      empty: pairs.length ? "" : NO_PAIRS,
      caption: accuracy ? statistics(accuracy) : `Unknown: ${unknown}`,
    },
    x: [from, to],
    y: [from, to],
    over(pens) {
      const diagonal = (shift) => [[from, from + shift], [to, to + shift]];
      pens.area([...diagonal(interval), ...diagonal(-interval).reverse()], "band");
      pens.path(diagonal(0), "band-edge");
      points.forEach((point, i) => {
        if (i < points.length - window_pairs) pens.dot(point, "panel", "muted", 3);
        else pens.dot(point, "lab", "panel");
      });
    },
  });
}

export function showControl({ cusum, cusum_limit: limit }) {
  const ago = (i) => i + 1 - cusum.length;
  const sides = [cusum.map(([high], i) => [ago(i), high]), cusum.map(([, low], i) => [ago(i), -low])];
  const reach = Math.max(1.6 * limit, 1.1 * Math.max(...cusum.flat()));
  controlChart({
    texts: {
      empty: cusum.length ? "" : NO_PAIRS,
      caption: cusum.length ? "Are the predictions drifting?" : "",
    },
    x: [Math.min(ago(0), -10), 0],
    y: [-reach, reach],
    over(pens) {
      pens.limit(limit, "lab higher", true);
      pens.limit(-limit, "lab lower", false);
      for (const side of sides) {
        pens.path(side, "trace", 2);
        for (const point of side) {
          if (Math.abs(point[1]) > limit) pens.dot(point, "critical", "critical", 2.5);
          else pens.dot(point, "trace", "trace", 1.5);
        }
      }
    },
  });
}
