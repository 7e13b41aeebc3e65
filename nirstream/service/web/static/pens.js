// The marks that the charts draw themselves. A colour is named as in page.css.

const style = getComputedStyle(document.body);
export const colour = (name) => style.getPropertyValue(`--${name}`);
export const font = (size) => `${size}px ${style.fontFamily}`;

/** Calls `marks` with pens that take data's coordinates and are clipped to the plot. */
export function draw(u, marks) {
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
  const across = (x) => u.valToPos(x, "x", true);
  const label = (text, name, x, y, textAlign, textBaseline) => {
    Object.assign(ctx, { font: font(12 * px), fillStyle: colour(name), textAlign, textBaseline });
    ctx.fillText(text, x, y);
  };
  const textWidth = (text) => {
    ctx.font = font(12 * px);
    return ctx.measureText(text).width + 10 * px;
  };
  /** Each pair of x's as a column, which is never too thin to see. */
  const columns = (spans, top = bbox.top, height = bbox.height) => {
    const region = new Path2D();
    for (const [from, to] of spans) region.rect(across(from), top, Math.max(across(to) - across(from), 2.5 * px), height);
    return region;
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
      if (outline) stroke(outline, 1.5);
    },
    /** A dashed level, labelled above or below its left end. */
    limit(y, text, above) {
      pens.path([[u.scales.x.min, y], [u.scales.x.max, y]], "limit", 1.25, [6, 5]);
      const level = u.valToPos(y, "y", true) + (above ? -3 : 5) * px;
      label(text, "limit", bbox.left + 6 * px, level, "left", above ? "bottom" : "top");
    },
    /** A tinted column with a solid foot, labelled if there is room. */
    stretch(from, to, name, text) {
      ctx.fillStyle = `${colour(name)}26`;
      ctx.fill(columns([[from, to]]));
      pens.underline([[from, to]], name);
      const [left, right] = [Math.max(across(from), bbox.left), across(to)];
      if (right - left < textWidth(text)) return;
      label(text, "text", (left + right) / 2, bbox.top + bbox.height / 2, "center", "middle");
    },
    underline(spans, name) {
      ctx.fillStyle = colour(name);
      ctx.fill(columns(spans, bbox.top + bbox.height - 5 * px, 5 * px));
    },
    /** Upright lines with flags, for pairs of an x and a text. Where texts collide, the later stays. */
    events(events) {
      let free = bbox.left + bbox.width;
      for (const [x, text] of [...events].reverse()) {
        const [left, room] = [across(x), textWidth(text)];
        pens.path([[x, u.scales.y.min], [x, u.scales.y.max]], "text", 1.25);
        ctx.beginPath();
        for (const [dx, dy] of [[-5, 0], [5, 0], [0, 8]]) ctx.lineTo(left + dx * px, bbox.top + dy * px);
        paint("text");
        if (left > free) continue;
        const fits = left + room < free;
        label(text, "text", left + (fits ? 8 : -8) * px, bbox.top + 2 * px, fits ? "left" : "right", "top");
        free = fits ? left : left - room;
      }
    },
    hatch(spans) {
      ctx.save();
      ctx.clip(columns(spans));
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
