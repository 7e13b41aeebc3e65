// Times to and from text. They are the daemon's epoch seconds, shown in the browser's time zone.

const HOUR_S = 3600;
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const SECONDS = { ...CLOCK, second: "2-digit" };
const DAY = { day: "numeric", month: "short" };

export const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

function plain(parts) {
  const { format } = new Intl.DateTimeFormat("en-GB", parts);
  return (time) => format(time * 1000);
}

/** In the hour that comes twice when the clocks go back, a time also names its offset. */
function unmistakable(parts) {
  const [short, long] = [plain(parts), plain({ ...parts, timeZoneName: "short" })];
  return (time) => (moments(fieldText(time)).length > 1 ? long : short)(time);
}

export const minuteText = unmistakable(CLOCK);
export const secondText = unmistakable(SECONDS);
export const dayText = unmistakable({ ...DAY, ...CLOCK });
export const daySecondText = unmistakable({ ...DAY, ...SECONDS });
export const fullText = unmistakable({ ...DAY, year: "numeric", ...CLOCK });
export const dateText = plain(DAY);
export const fullDateText = plain({ ...DAY, year: "numeric" });
export const monthText = plain({ month: "short", year: "numeric" });
export const clockText = plain({ ...SECONDS, timeZoneName: "short" });

export function duration(seconds) {
  const units = [[86400, "days"], [HOUR_S, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

/** The daemon's messages give times in UTC. One of more than half a year ago keeps its year. */
export function localised(message) {
  return message.replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d)(:\d\d)? UTC/g, (_, day, clock, seconds = "") => {
    const time = Date.parse(`${day}T${clock}${seconds}Z`) / 1000;
    const far = Math.abs(time - Date.now() / 1000) > 180 * 86400;
    return (far ? fullText : seconds ? daySecondText : dayText)(time);
  });
}

/** As a datetime-local field holds it. */
export function fieldText(time) {
  const offsetS = 60 * new Date(time * 1000).getTimezoneOffset();
  return new Date((time - offsetS) * 1000).toISOString().slice(0, 19);
}

/** What such a field's text can mean: two times in a repeated hour, and none in a skipped one. */
export function moments(text) {
  const first = new Date(text) / 1000;
  return [first, first + HOUR_S / 2, first + HOUR_S].filter((time) => fieldText(time).startsWith(text));
}
