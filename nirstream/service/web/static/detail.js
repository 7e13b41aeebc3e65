// Which line, product and analyte the charts show, and fetching their data.

import { readLine } from "./api.js";
import { showAgreement, showControl, showSpectrum } from "./charts.js";
import { showCheckChart } from "./checks.js";
import { find, repeat } from "./dom.js";
import { listed } from "./format.js";
import { showAwaited } from "./lab.js";
import { period, returnToNow } from "./period.js";
import { fetchRecent, showOpenValues, showRecent } from "./samples.js";
import { showBatches, showShadow } from "./tables.js";
import { showTrend } from "./trend.js";
import { productOf } from "./verdicts.js";

// A trend is fetched again once it has moved by about a slot, and at least this often.
const SLOTS = 600;
const SLOWEST_S = 30;

const view = find("#detail");
const select = find("#subject");

let line, subject, picked, choice, trendDue;

/** Follows the running product until another is picked. Without a line, nothing is fetched. */
export function chooseLine(next) {
  if (next?.name !== line?.name) clear();
  line = next;
  if (!line) return;
  const subjects = line.products.flatMap((product) =>
    (product.model ? product.analytes : line.collecting).map((analyte) => {
      return { product, analyte, label: listed(product.name, analyte.name) };
    }),
  );
  subject =
    subjects.find(({ label }) => label === picked) ??
    subjects.find(({ product }) => product === productOf(line));
  repeat(select, subjects, ({ label }) => label, (option, { label }) => {
    if (option.value !== label) option.value = option.textContent = label;
  });
  select.hidden = subjects.length === 1;
  view.classList.toggle("collecting", !subject.product.model);
  showShadow(line, subject.product);

  const wanted = { product: subject.product.name, analyte: subject.analyte.name, ...period() };
  if (JSON.stringify(wanted) === JSON.stringify(choice)) return;
  choice = wanted;
  select.value = subject.label;
  view.classList.add("waiting");
  refreshAll();
}

export async function refreshDetail() {
  if (!line) return;
  const [name, asked, due] = [line.name, choice, performance.now() >= trendDue];
  const [detail, trend, recent] = await Promise.all([
    readLine(name, "detail", asked),
    due && readLine(name, "trend", asked),
    fetchRecent(name),
  ]);
  if (asked !== choice) return;
  const failed = detail === null || trend === null;
  view.classList.toggle("failed", failed);
  if (failed) return;
  const { product, analyte } = subject;
  if (trend) {
    trendDue = performance.now() + 1000 * Math.min(asked.span_s / SLOTS, SLOWEST_S);
    showTrend(trend, analyte, { model: product.model, made: detail.model_made, past: "end" in asked });
    view.classList.remove("waiting");
  }
  showSpectrum(detail.spectrum);
  if (product.model) {
    showAgreement(detail, analyte);
    showControl(detail);
  }
  showCheckChart(detail.checks, analyte);
  showBatches(detail.running_batches, detail.batches, analyte);
  showAwaited(detail.awaited_samples);
  showOpenValues(name, detail.open_values);
  if (recent) showRecent(name, recent);
}

function refreshAll() {
  trendDue = 0;
  refreshDetail();
}

/** Nothing that was typed or shown for one line may pass for another's. */
function clear() {
  picked = choice = undefined;
  for (const field of view.querySelectorAll("#lab input")) field.value = "";
  returnToNow();
  showCheckChart([]);
  showBatches([], []);
  showAwaited([]);
  showOpenValues("", []);
  showRecent("", []);
}

select.onchange = () => {
  picked = select.value;
  chooseLine(line);
};
addEventListener("choice", () => chooseLine(line));
addEventListener("refresh", refreshAll);
