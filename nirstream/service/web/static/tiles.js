// What can be read from two metres: each line's values, and whether to trust them.

import { fill, find, repeat, write } from "./dom.js";
import { count, listed } from "./format.js";
import { showReadings } from "./readings.js";
import { duration } from "./times.js";
import { HEALTH, isUsable, judge, productOf } from "./verdicts.js";

const QUIET_S = 5;
const KEEP_HEIGHT_MS = 60000;

const addressOf = (line) => `#${new URLSearchParams({ line: line.name })}`;
const activeAlarms = (line) => line.alarms.filter((alarm) => alarm.active);

export function showLines({ lines, time }, chosen, stale) {
  const tiles = find("#tiles");
  tiles.className = chosen ? "single" : lines.length > 4 ? "many" : "few";
  tiles.style.setProperty("--columns", Math.min(Math.ceil(Math.sqrt(1.5 * lines.length)), 7));
  repeat(tiles, chosen ? [chosen] : lines, (line) => line.name, (tile, line) => {
    showTile(tile, line, time, stale);
    // A reason that comes and goes with each spectrum must not keep moving the buttons below.
    tile.style.minHeight = chosen ? `${tile.offsetHeight}px` : "";
  });

  find("#lines").hidden = !chosen || lines.length === 1;
  repeat(find("#lines"), lines, (line) => line.name, (link, line) => {
    const { health } = judge(line, stale);
    link.href = addressOf(line);
    if (line === chosen && !link.ariaCurrent) requestAnimationFrame(() => link.scrollIntoView({ block: "nearest" }));
    link.ariaCurrent = line === chosen ? "page" : null;
    link.dataset.health = health;
    find(".symbol", link).ariaLabel = HEALTH[health][0];
    fill(link, { name: line.name, count: String(activeAlarms(line).length || "") });
  });

  const verdicts = lines.map((line) => judge(line, stale).health).filter((health) => health !== "collecting");
  const alarms = lines.flatMap(activeAlarms).length;
  const summary = listed(
    verdicts.length > 1 && `${verdicts.filter(isUsable).length} of ${verdicts.length} lines usable`,
    alarms && count(alarms, "alarm"),
  );
  write(find("#summary"), stale ? "" : summary);
  document.title = listed(stale ? "NOT LIVE" : summary, chosen?.name, "nirstream");
}

function showTile(tile, line, time, stale) {
  const { health, reason } = judge(line, stale);
  const [verdict, term] = HEALTH[health];
  const active = activeAlarms(line);
  const unseen = active.filter((alarm) => alarm.state === "active").length;
  const quietS = line.last_spectrum === null ? 0 : time - line.last_spectrum;
  tile.dataset.health = health;
  find("a", tile).href = addressOf(line);
  fill(tile, {
    name: line.name,
    product: listed(line.product, !stale && line.batch && `batch ${line.batch}`),
    verdict,
    term,
    reason,
    age: !stale && quietS > QUIET_S ? `Last spectrum ${duration(quietS)} ago` : "",
    wanted: !stale && line.sample_request ? "Sample wanted" : "",
    alarms: stale || !active.length ? "" : listed(count(active.length, "alarm"), unseen && `${unseen} new`),
  });
  const { model, analytes } = productOf(line);
  tile.classList.toggle("several", (model ? analytes : line.collecting).length > 1);
  showReadings(tile, line, stale);
}

function releaseHeights() {
  for (const tile of document.querySelectorAll(".tile")) tile.style.minHeight = "";
}

addEventListener("resize", releaseHeights);
addEventListener("hashchange", releaseHeights);
setInterval(releaseHeights, KEEP_HEIGHT_MS);
