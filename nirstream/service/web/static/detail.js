// Which line, product, analyte and span the charts show, and fetching their data.

import { linePath, read } from "./api.js";
import { showAgreement, showControl, showSpectrum } from "./charts.js";
import { find, repeat } from "./dom.js";
import { listed } from "./format.js";
import { showLabLists } from "./lab.js";
import { productOf } from "./tiles.js";
import { showTrend } from "./trend.js";

// A trend is fetched again once it has moved by about a slot, and at least this often.
const SLOTS = 600;
const SLOWEST_S = 15;

const view = find("#detail");
const select = find("#subject");
const spans = find("#span");

let line, subject, picked, query, trendDue;

/** Follows the running product until another is picked. Without a line, nothing is fetched. */
export function chooseLine(next) {
  if (next?.name !== line?.name) clear();
  line = next;
  if (!line) return;
  const subjects = line.products.flatMap((product) =>
    product.analytes.map((analyte) => ({ product, analyte, label: listed(product.name, analyte.name) })),
  );
  subject =
    subjects.find(({ label }) => label === picked) ??
    subjects.find(({ product }) => product === productOf(line));
  repeat(select, subjects, ({ label }) => label, (option, { label }) => {
    if (option.value !== label) option.value = option.textContent = label;
  });
  select.hidden = subjects.length === 1;

  const before = query;
  const choice = { product: subject.product.name, analyte: subject.analyte.name };
  query = String(new URLSearchParams({ ...choice, span_s: spans.elements.span.value }));
  if (query === before) return;
  select.value = subject.label;
  view.classList.add("waiting");
  refreshAll();
}

export async function refreshDetail() {
  if (!line) return;
  const [name, asked, due] = [line.name, query, performance.now() >= trendDue];
  const [detail, trend] = await Promise.all([
    read(linePath(name, `detail?${asked}`)),
    due && read(linePath(name, `trend?${asked}`)),
  ]);
  if (name !== line?.name || asked !== query) return;
  const failed = detail === null || trend === null;
  view.classList.toggle("failed", failed);
  if (failed) return;
  if (trend) {
    trendDue = performance.now() + 1000 * Math.min((trend.end - trend.start) / SLOTS, SLOWEST_S);
    showTrend(trend, subject.analyte);
    view.classList.remove("waiting");
  }
  showSpectrum(detail.spectrum, subject.product);
  showAgreement(detail, subject.analyte);
  showControl(detail);
  showLabLists(line, detail);
}

function refreshAll() {
  trendDue = 0;
  refreshDetail();
}

/** Nothing that was typed or shown for one line may pass for another's. */
function clear() {
  picked = query = undefined;
  for (const form of view.querySelectorAll("#lab form")) form.reset();
  for (const outcome of view.querySelectorAll(".outcome")) outcome.textContent = "";
  showLabLists(line, { open_values: [], awaited_samples: [] });
}

select.onchange = () => {
  picked = select.value;
  chooseLine(line);
};
spans.onchange = () => chooseLine(line);
addEventListener("refresh", refreshAll);
