// The predictions over time, with lab values, the limits, and what happened to the line.

import { fill, find, repeat } from "./dom.js";
import { amount, count, exact, listed, withUnit, words } from "./format.js";
import { colour } from "./pens.js";
import { showPeriod } from "./period.js";
import { chart, edge, extent, line, timeAxis } from "./plot.js";
import { daySecondText, dayText, fullDateText } from "./times.js";

// What each kind of stretch without predictions is called, and its colour.
const STRETCHES = {
  silent: ["No data", "silent"],
  maintenance: ["Maintenance", "maintenance"],
  product: ["Other product", "product"],
  changeover: ["Product change", "product"],
  empty: ["Belt empty", "resting"],
  checking: ["Check", "resting"],
  standard: ["Check", "resting"],
  collected: ["Collecting", "resting"],
  rejected: ["Bad spectra", "critical"],
  outlier: ["Only outliers", "warning"],
};

// A mean is hatched if this share of its predictions was doubtful. With fewer, it is underlined.
const MOSTLY = 0.5;

// More lab values than this are drawn small, and behind the predictions.
const CROWD = 200;

const panel = find("#trend");
let describe = () => "";
let pointedAt = null;

const show = chart(panel, {
  time: true,
  series: [edge(), edge(), line()],
  bands: [{ series: [1, 2], fill: colour("band") }],
  x: timeAxis,
  onCursor(time) {
    pointedAt = time;
    fill(panel, { caption: describe(time) });
  },
});

/** `model` is the active one's id, or empty while the line is collecting, and `made` its date. */
export function showTrend(trend, analyte, { model, made, past }) {
  const { start, end, lab, models } = trend;
  const { usual_interval: interval, low = null, high = null } = model ? analyte : {};
  const points = trend.points.map(([time, value, doubtful, low, high]) => ({ time, value, doubtful, low, high }));
  const stretches = trend.stretches.map(([from, to, kind, product]) => {
    const [name, pen] = STRETCHES[kind] ?? ["No value", "resting"];
    return { from, to, name, pen, label: product || name };
  });
  const column = (name) => points.map((point) => point[name]);
  const valued = (i) => Number.isFinite(points[i]?.value);
  const alone = points.filter((_, i) => valued(i) && !valued(i - 1) && !valued(i + 1));
  const spansOf = spans(points, end - start);
  const marked = {
    hatch: spansOf(({ doubtful }) => doubtful >= MOSTLY),
    warning: spansOf(({ doubtful }) => doubtful > 0 && doubtful < MOSTLY),
    muted: spansOf(({ doubtful }) => doubtful === null),
  };
  const madeAt = Date.parse(made) / 1000;
  const crowded = lab.length > CROWD;
  const nothing = !points.length && !lab.length && stretches.every(({ pen }) => pen === "silent");
  describe = (time) => (time !== null && pointedText(time, points, stretches, analyte)) || withUnit(analyte);

  showPeriod(trend, past);
  showKey(trend, stretches, marked, (low ?? high) !== null);
  show({
    texts: {
      empty: nothing ? "No predictions in this time." : "",
      caption: describe(pointedAt),
      model: model && words(`Active model ${model}`, madeAt && `of ${fullDateText(madeAt)}`),
    },
    data: ["time", "high", "low", "value"].map(column),
    x: [start, end],
    y: range(points, [...lab.map(([, value]) => value), low, high], interval),
    under(pens) {
      for (const { from, to, pen, label } of stretches) pens.stretch(from, to, pen, label);
      pens.hatch(marked.hatch);
      for (const pen of ["warning", "muted"]) pens.underline(marked[pen], pen);
      if (crowded) for (const point of lab) pens.dot(point, "lab", null, 1.25);
    },
    over(pens) {
      if (high !== null) pens.limit(high, `max ${exact(high)}`, true);
      if (low !== null) pens.limit(low, `min ${exact(low)}`, false);
      for (const { time, value } of alone) pens.dot([time, value], "trace", "trace", 1.5);
      if (!crowded) for (const point of lab) pens.dot(point, "lab", "panel");
      pens.events(models.map(([time, id]) => [time, `Model ${id}`]));
    },
  });
}

/** Gives the function that finds the times around those points with a value that pass a test. */
function spans(points, spanS) {
  const halfway = (point, other) => (other && other.value !== null ? (point.time + other.time) / 2 : null);
  return (test) =>
    points.flatMap((point, i) => {
      if (point.value === null || !test(point)) return [];
      const margin = spanS / 1000;
      return [[halfway(point, points[i - 1]) ?? point.time - margin, halfway(point, points[i + 1]) ?? point.time + margin]];
    });
}

/** A wild value that is not to be trusted may leave the chart, so that it flattens nothing. */
function range(points, others, interval) {
  const reach = ({ value, low, high }) => (value === null ? [] : [low ?? value - interval, high ?? value + interval]);
  const trusted = points.filter(({ doubtful }) => !doubtful).flatMap(reach);
  const [bottom, top] = extent([...points.flatMap(reach), ...others], 0.18);
  if (!trusted.length) return [bottom, top];
  const [lowest, highest] = extent([...trusted, ...others], 3);
  return [Math.max(bottom, lowest), Math.min(top, highest)];
}

function pointedText(time, points, stretches, analyte) {
  const stretch = stretches.findLast(({ from, to }) => from <= time && time <= to);
  if (stretch) return listed(stretch.label, `${dayText(stretch.from)} to ${dayText(stretch.to)}`);
  const distance = (point) => Math.abs(point.time - time);
  const [nearest] = points.filter(({ value }) => value !== null).sort((a, b) => distance(a) - distance(b));
  if (!nearest) return null;
  const when = (nearest.low === null ? daySecondText : dayText)(nearest.time);
  return listed(when, words(amount(nearest.value, analyte.usual_interval), analyte.unit));
}

/** Each entry is a symbol's class, its text and perhaps its colour. */
function showKey({ summarised, points, lab, lab_count, models }, stretches, marked, limited) {
  const entries = [
    points.length && ["line", summarised ? "Mean, without outliers" : "Prediction"],
    points.length && summarised && ["band", "Lowest to highest"],
    lab.length && ["dot", words(lab.length < lab_count && "The extremes of", count(lab_count, "lab value"))],
    limited && ["limit", "Specification"],
    marked.hatch.length && ["hatch", "Not to be trusted"],
    marked.warning.length && ["underline", "Partly not to be trusted", "warning"],
    marked.muted.length && ["underline", "Trust not recorded", "muted"],
    ...new Map(stretches.map(({ name, pen }) => [name, ["stretch", name, pen]])).values(),
    models.length && ["event", "Model activated"],
  ];
  repeat(find(".key", panel), entries.filter(Boolean), (entry) => entry, (element, [symbol, text, pen]) => {
    Object.assign(element, { className: symbol, textContent: text });
    if (pen) element.style.setProperty("--tone", `var(--${pen})`);
  });
}
