// uPlot with the page's look.

import { fill, find } from "./dom.js";
import { exact } from "./format.js";
import { colour, draw, font } from "./pens.js";
import { dateText, minuteText, monthText, secondText } from "./times.js";

// How ticks are labelled, from so many seconds between them on.
const TICK_TEXTS = [
  [28 * 86400, monthText],
  [86400, dateText],
  [60, (time) => (minuteText(time) === "00:00" ? dateText : minuteText)(time)],
  [0, secondText],
];

export const timeAxis = {
  space: 80,
  values: (_plot, ticks, _axis, _space, stepS) => ticks.map(TICK_TEXTS.find(([least]) => stepS >= least)[1]),
};

export const line = (more) => ({ stroke: colour("trace"), width: 2, points: { show: false }, ...more });
export const edge = () => line({ stroke: colour("band-edge"), width: 1 });

/** From the least to the greatest of the numbers among `values`, with a margin. */
export function extent(values, margin = 0.08) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return [0, 1];
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const room = (high - low) * margin || Math.abs(high) * 0.05 || 1;
  return [low - room, high + room];
}

/**
 * A chart in a panel. It returns the function that shows a scene: `data` for the series, the
 * ranges `x` and `y`, the panel's `texts`, and what to draw `under` and `over` the series.
 * A text for `empty` takes the chart's place.
 */
export function chart(panel, { series = [], bands, x = {}, y = {}, time = false, onCursor }) {
  const box = find(".plot", panel);
  const size = () => ({ width: box.clientWidth, height: box.clientHeight });
  const axis = (more) => ({
    stroke: colour("muted"),
    font: font(12),
    labelFont: font(12),
    labelSize: 16,
    grid: { stroke: colour("grid"), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => ticks.map((tick) => exact(tick + 0)),
    ...more,
  });
  const width = (_, labels) => 14 + 7.5 * Math.max(2, ...(labels ?? []).map((text) => text.length));
  let plot, scene;
  const options = {
    padding: [8, time ? 28 : 18, 0, 0],
    legend: { show: false },
    cursor: { show: Boolean(onCursor), y: false, drag: { x: false }, points: { show: false } },
    scales: { x: { time, range: () => scene.x }, y: { range: () => scene.y } },
    axes: [axis({ size: 24, ...x }), axis({ size: width, space: 28, ...y })],
    series: [{}, ...(series.length ? series : [line()])],
    bands,
    hooks: {
      drawAxes: [(u) => draw(u, scene.under)],
      draw: [(u) => draw(u, scene.over)],
      setCursor: [(u) => onCursor?.(u.cursor.left < 0 ? null : u.posToVal(u.cursor.left, "x"))],
    },
  };
  new ResizeObserver(() => box.clientWidth && plot?.setSize(size())).observe(box);

  return (next) => {
    fill(panel, next.texts);
    box.classList.toggle("empty", Boolean(next.texts.empty));
    if (next.texts.empty) return;
    scene = next;
    const data = scene.data?.[0].length ? scene.data : [scene.x, ...options.series.slice(1).map(() => [null, null])];
    if (plot) plot.setData(data);
    else plot = new uPlot({ ...options, ...size() }, data, box);
  };
}
