// Numbers and times, to and from text. Times are the daemon's, in the browser's time zone.

/** Enough decimals to show about two digits of the interval, and no false precision. */
export function amount(value, interval) {
  const decimals = interval > 0 ? Math.ceil(Math.log10(5 / interval)) : 3;
  if (Math.abs(value) >= 1e9) return value.toExponential(1);
  return value.toFixed(Math.min(Math.max(decimals, 0), 12)).replace(/^-(?=[0.]*$)/, "");
}

export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const words = (...parts) => parts.filter(Boolean).join(" ");
export const listed = (...parts) => parts.filter(Boolean).join(" · ");
export const sentence = (text) => text.replace(/\.?$/, ".");

export function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

function timeFormat(parts) {
  const format = new Intl.DateTimeFormat("en-GB", { hour: "2-digit", minute: "2-digit", ...parts });
  return (time) => format.format(time * 1000);
}

export const minuteText = timeFormat({});
export const secondText = timeFormat({ second: "2-digit" });
export const clockText = timeFormat({ second: "2-digit", timeZoneName: "short" });
export const dayText = timeFormat({ day: "numeric", month: "short" });
export const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** A number with a decimal point or comma. */
export function parseNumber(text, name) {
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    const [decimal, whole] = [text.replace(",", "."), text.replace(",", "")];
    throw new Error(`${name}: ${text} can be read two ways. Write ${decimal} or ${whole}`);
  }
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(text)) throw new Error(`${name}: ${text} is not a number`);
  return Number(text.replace(",", "."));
}

/** Epoch seconds for the value of a datetime-local field. */
export function parseTime(text) {
  const time = new Date(text) / 1000;
  if (!text.includes(`T${minuteText(time)}`) || minuteText(time + 3600) === minuteText(time)) {
    throw new Error("The clocks changed in that hour, so the time is unclear. Use the sample's id");
  }
  return time;
}
