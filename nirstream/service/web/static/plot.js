// uPlot with the page's look, and the few marks that the charts draw themselves.

import { fill, find } from "./dom.js";

const style = getComputedStyle(document.body);
export const colour = (name) => style.getPropertyValue(`--${name}`);
const font = (size) => `${size}px ${style.fontFamily}`;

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
    values: (_, ticks) => ticks.map((tick) => String(Number(tick.toPrecision(10)))),
    ...more,
  });
  const width = (_, labels) => 14 + 7.5 * Math.max(2, ...(labels ?? []).map((text) => text.length));
  let plot, scene;
  const options = {
    padding: [8, 18, 0, 0],
    legend: { show: false },
    cursor: { show: Boolean(onCursor), y: false, drag: { x: false }, points: { show: false } },
    scales: { x: { time, range: () => scene.x }, y: { range: () => scene.y } },
    axes: [axis({ size: 24, ...x }), axis({ size: width, space: 28, ...y })],
    series: [{}, ...(series.length ? series : [line()])],
    bands,
    hooks: {
      drawAxes: [(u) => draw(u, scene.under)],
      draw: [(u) => draw(u, scene.over)],
      setCursor: [(u) => onCursor?.(u.cursor.idx)],
    },
  };
  new ResizeObserver(() => box.clientWidth && plot?.setSize(size())).observe(box);

  return (next) => {
    fill(panel, next.texts);
    box.classList.toggle("empty", Boolean(next.texts.empty));
    if (next.texts.empty) return;
    scene = next;
    const data = scene.data ?? [scene.x, [null, null]];
    if (plot) plot.setData(data);
    else plot = new uPlot({ ...options, ...size() }, data, box);
  };
}

/** Calls `marks` with pens that take data's coordinates and are clipped to the plot. */
function draw(u, marks) {
  const { ctx, bbox } = u;
  const px = uPlot.pxRatio;
  const at = ([x, y]) => [u.valToPos(x, "x", true), u.valToPos(y, "y", true)];
  const trace = (points) => {
    ctx.beginPath();
    for (const point of points) ctx.lineTo(...at(point));
  };
  const stroke = (name, width, dash = []) => {
    Object.assign(ctx, { strokeStyle: colour(name), lineWidth: width * px });
    ctx.setLineDash(dash.map((length) => length * px));
    ctx.stroke();
  };
  const paint = (name) => {
    ctx.fillStyle = colour(name);
    ctx.fill();
  };
  const pens = {
    path(points, name, width = 1, dash = []) {
      trace(points);
      stroke(name, width, dash);
    },
    area(points, name) {
      trace(points);
      paint(name);
    },
    dot(point, inside, outline, radius = 4.5) {
      ctx.beginPath();
      ctx.arc(...at(point), radius * px, 0, 2 * Math.PI);
      paint(inside);
      stroke(outline, 1.5);
    },
    /** A dashed level, labelled above or below its left end. */
    limit(y, label, above) {
      pens.path([[u.scales.x.min, y], [u.scales.x.max, y]], "limit", 1.25, [6, 5]);
      Object.assign(ctx, { font: font(12 * px), fillStyle: colour("limit") });
      Object.assign(ctx, { textAlign: "left", textBaseline: above ? "bottom" : "top" });
      ctx.fillText(label, bbox.left + 6 * px, u.valToPos(y, "y", true) + (above ? -3 : 5) * px);
    },
    /** From each marked x to the next. */
    hatch(xs, marked) {
      const region = new Path2D();
      xs.forEach((x, i) => {
        const [from, to] = [x, xs[i + 1] ?? x].map((end) => u.valToPos(end, "x", true));
        if (marked[i]) region.rect(from, bbox.top, Math.max(to - from, px), bbox.height);
      });
      ctx.save();
      ctx.clip(region);
      ctx.beginPath();
      for (let x = bbox.left - bbox.height; x < bbox.left + bbox.width; x += 10 * px) {
        ctx.moveTo(x, bbox.top + bbox.height);
        ctx.lineTo(x + bbox.height, bbox.top);
      }
      stroke("hatch", 1.5);
      ctx.restore();
    },
  };
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width + 8 * px, bbox.height);
  ctx.clip();
  marks?.(pens);
  ctx.restore();
}
