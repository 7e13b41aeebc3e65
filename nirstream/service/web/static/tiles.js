// What can be read from two metres: each line's values, and whether to trust them.

import { fill, find, repeat, write } from "./dom.js";
import { amount, count, duration, listed } from "./format.js";

// The verdict, and NAMUR NE 107's term for it.
const HEALTH = {
  good: ["Trust it", "Good"],
  maintenance_required: ["Usable", "Maintenance required"],
  out_of_specification: ["Doubtful", "Measurement out of specification"],
  function_check: ["Do not use", "Function check"],
  failure: ["No value", "Failure"],
  stale: ["Unknown", "No connection"],
};
const QUIET_S = 5;

/** The running product, or the first while none has run. */
export function productOf(line) {
  return line.products.find((product) => product.name === line.product) ?? line.products[0];
}

export function showLines({ lines, time }, chosen, stale) {
  const tiles = find("#tiles");
  tiles.className = chosen ? "single" : lines.length > 4 ? "many" : "few";
  repeat(tiles, chosen ? [chosen] : lines, (line) => line.name, (tile, line) => {
    showTile(tile, line, time, stale);
  });

  find("#lines").hidden = !chosen || lines.length === 1;
  repeat(find("#lines"), lines, (line) => line.name, (link, line) => {
    const { health } = judge(line, stale);
    link.href = addressOf(line);
    link.ariaCurrent = line === chosen ? "page" : null;
    link.dataset.health = health;
    find(".symbol", link).ariaLabel = HEALTH[health][0];
    fill(link, { name: line.name, count: String(activeAlarms(line).length || "") });
  });

  const verdicts = lines.map((line) => judge(line, stale).health);
  const unusable = verdicts.filter((health) => !isUsable(health));
  const alarms = lines.flatMap(activeAlarms).length;
  const summary = listed(
    lines.length > 1 && `${lines.length - unusable.length} of ${lines.length} lines usable`,
    alarms && count(alarms, "alarm"),
  );
  write(find("#summary"), stale ? "" : summary);
  document.title = listed(stale ? "NOT LIVE" : summary, chosen?.name, "nirstream");
}

const addressOf = (line) => `#${new URLSearchParams({ line: line.name })}`;
const activeAlarms = (line) => line.alarms.filter((alarm) => alarm.active);

const isUsable = (health) => ["good", "maintenance_required"].includes(health);

/** The daemon's verdict, for as long as the daemon answers. */
const judge = (line, stale) => (stale ? { health: "stale", reason: "" } : line);

function showTile(tile, line, time, stale) {
  const { health, reason } = judge(line, stale);
  const [verdict, term] = HEALTH[health];
  const product = productOf(line);
  const active = activeAlarms(line);
  const unseen = active.filter((alarm) => alarm.state === "active").length;
  const quietS = line.last_spectrum === null ? 0 : time - line.last_spectrum;
  tile.dataset.health = health;
  find("a", tile).href = addressOf(line);
  fill(tile, {
    name: line.name,
    product: line.product ?? "",
    verdict,
    term,
    reason,
    age: !stale && quietS > QUIET_S ? `Last spectrum ${duration(quietS)} ago` : "",
    alarms: stale || !active.length ? "" : listed(count(active.length, "alarm"), unseen && `${unseen} new`),
  });
  tile.classList.toggle("several", product.analytes.length > 1);
  repeat(find(".readings", tile), product.analytes, (analyte) => analyte.name, (element, analyte) => {
    const offSpec = line.alarms.some(
      (a) => a.alarm === "out_of_spec" && a.present && a.product === product.name && a.analyte === analyte.name,
    );
    showReading(element, analyte, stale ? null : analyte.value, offSpec, health);
  });
}

function showReading(element, analyte, value, offSpec, lineHealth) {
  const { name, unit, interval, low, high } = analyte;
  const known = value !== null;
  const differs = known && isUsable(analyte.health) !== isUsable(lineHealth);
  element.dataset.health = known ? analyte.health : lineHealth;
  element.title = known ? analyte.reason : "";
  fill(element, {
    name: listed(name, analyte.indicative && "indicative"),
    trust: differs ? HEALTH[analyte.health][0] : "",
    value: known ? amount(value, interval) : "– –",
    unit: known ? unit : "",
    interval: known ? `± ${amount(interval, interval)}` : "",
    low: low === null ? "" : `min ${low}`,
    high: high === null ? "" : `max ${high}`,
    flag: known && offSpec ? "Product out of spec" : "",
  });

  // The allowed range takes the middle three fifths. An open side gets the same room.
  const gauge = find(".gauge", element);
  gauge.hidden = !known || (low === null && high === null);
  if (gauge.hidden) return;
  const [from, to] = [low ?? high - 8 * interval, high ?? low + 8 * interval];
  const place = (x) => `${Math.min(Math.max(20 + (60 * (x - from)) / (to - from), 0), 100)}%`;
  const places = {
    low: low ?? -Infinity,
    high: high ?? Infinity,
    from: value - interval,
    to: value + interval,
    value,
  };
  for (const [key, x] of Object.entries(places)) gauge.style.setProperty(`--${key}`, place(x));
}
