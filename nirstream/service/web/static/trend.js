// The predictions over time, with lab values and the specification's limits.

import { fill, find } from "./dom.js";
import { amount, dayText, listed, minuteText, secondText, words } from "./format.js";
import { chart, colour, edge, extent, line } from "./plot.js";

// A line that has only just started fills the chart from this much time on.
const SHORTEST_S = 60;

const panel = find("#trend");
let describe = () => "";

const show = chart(panel, {
  time: true,
  series: [edge(), edge(), line()],
  bands: [{ series: [1, 2], fill: colour("band") }],
  x: {
    space: 110,
    values: (_plot, ticks, _axis, _space, stepS) =>
      ticks.map(stepS < 60 ? secondText : stepS < 6 * 3600 ? minuteText : dayText),
  },
  onCursor: (index) => fill(panel, { caption: describe(index) }),
});

export function showTrend({ start, end, summarised, points, lab }, analyte) {
  const { name, unit, interval, low, high } = analyte;
  const [times, values, doubts, lows, highs] = [0, 1, 2, 3, 4].map((i) => points.map((p) => p[i]));
  const first = Math.min(times[0] ?? end, lab[0]?.[0] ?? end, end - SHORTEST_S);
  const around = values.flatMap((value) => (value === null ? [] : [value - interval, value + interval]));
  const doubtful = doubts.map((doubt, i) => doubt && values[i] !== null);
  const alone = points.filter((_, i) => values[i] !== null && (values[i - 1] ?? values[i + 1] ?? null) === null);
  describe = (i) =>
    Number.isFinite(values[i])
      ? listed((summarised ? dayText : secondText)(times[i]), words(amount(values[i], interval), unit))
      : words(name, unit && `(${unit})`);

  show({
    texts: {
      empty: around.length || lab.length ? "" : "No predictions in this time.",
      caption: describe(null),
      line: summarised ? "Mean, without outliers" : "Prediction",
      band: summarised ? "Lowest to highest" : "",
      hatch: summarised ? "Not all to be trusted" : "Not to be trusted",
      limit: low === null && high === null ? "" : "Specification",
    },
    data: [times, highs, lows, values],
    x: [summarised ? start : first, end],
    y: extent([...around, ...lows, ...highs, ...lab.map(([, value]) => value), low, high], 0.12),
    under: (pens) => pens.hatch(times, doubtful),
    over(pens) {
      if (high !== null) pens.limit(high, `max ${high}`, true);
      if (low !== null) pens.limit(low, `min ${low}`, false);
      for (const point of alone) pens.dot(point, "trace", "trace", 1.5);
      for (const point of lab) pens.dot(point, "lab", "panel");
    },
  });
}
