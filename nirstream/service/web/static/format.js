// Numbers and words, to and from text.

/** Enough decimals to show about two digits of the interval, and no false precision. */
export function amount(value, interval) {
  const decimals = interval > 0 ? Math.ceil(Math.log10(5 / interval)) : 3;
  if (Math.abs(value) >= 1e12) return value.toExponential(1);
  return value.toFixed(Math.min(Math.max(decimals, 0), 12)).replace(/^-(?=[0.]*$)/, "");
}

/** A number as it was given, and never as 4.2e-7. */
export const exact = new Intl.NumberFormat("en", { useGrouping: false, maximumSignificantDigits: 10 }).format;

export const signed = (text) => (text.startsWith("-") ? text : `+${text}`);
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const words = (...parts) => parts.filter(Boolean).join(" ");
export const listed = (...parts) => parts.filter(Boolean).join(" · ");
export const withUnit = ({ name, unit }) => words(name, unit && `(${unit})`);
export const capital = (text) => text.replace(/^./, (first) => first.toUpperCase());
export const sentence = (text) => text && text.replace(/(?<![.?])$/, ".");

/** A number with a decimal point or comma. */
export function parseNumber(text, name) {
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    const [decimal, whole] = [text.replace(",", "."), text.replace(",", "")];
    throw new Error(`${name}: ${text} can be read two ways. Write ${decimal} or ${whole}`);
  }
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(text)) throw new Error(`${name}: ${text} is not a number`);
  return Number(text.replace(",", "."));
}
