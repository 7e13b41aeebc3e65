// The daemon's verdicts in the page's words. The page may make one worse, and never better.

import { localised } from "./times.js";

// The verdict, and NAMUR NE 107's term for it. The last three are the page's own.
export const HEALTH = {
  good: ["Trust it", "Good"],
  maintenance_required: ["Usable", "Maintenance required"],
  out_of_specification: ["Doubtful", "Measurement out of specification"],
  function_check: ["Do not use", "Function check"],
  failure: ["No value", "Failure"],
  collecting: ["Collecting", "No calibration yet"],
  old: ["Not current", "Waiting for a spectrum"],
  stale: ["Unknown", "No connection"],
};

export const isUsable = (health) => health === "good" || health === "maintenance_required";

/** The running product, or the first while none has run. */
export function productOf(line) {
  return line.products.find((product) => product.name === line.product) ?? line.products[0];
}

/** What to show for the line, or for one of its analytes. `stale` says that the daemon is silent. */
export function judge(line, stale, { health, reason } = line) {
  if (stale) return { health: "stale", reason: "" };
  if (isUsable(health) && !line.connected) return { health: "old", reason: "The broker is out of reach." };
  if (isUsable(health) && line.old) return { health: "old", reason: "The next spectrum is overdue." };
  const collecting = !productOf(line).model && health === "function_check" && line.state === "measuring";
  return { health: collecting ? "collecting" : health, reason: localised(reason) };
}
