// The charts of one moment: bars, itemsets, rules, a histogram and clusters.

import { h, put, svg } from "./dom.js";
import { cell, finite, label, number, percent, short } from "./text.js";
/** @import { Result } from "./result.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {(rows: Row[], spec: ChartSpec, columns: Column[]) => Child[]} Figure */

const maxBars = 40, maxBuckets = 400;

/** @param {Cell} items */
const chips = (items) => (Array.isArray(items) ? items : [items]).map((item) => h("span", { class: "chip" }, cell(item)));

/** Parts a miner's two labels from the name of the row's group, if it has one. @param {number[]} labels */
function paired(labels) {
  const keys = labels.slice(0, -2), [a, b] = labels.slice(-2);
  return { a, b, group: (/** @type {Row} */ row) => keys.length > 0 && h("span", {}, label(row, keys)) };
}

/** Returns a few round numbers between two. @param {number} from @param {number} to */
function ticks(from, to) {
  const unit = 10 ** Math.floor(Math.log10((to - from) / 6));
  const step = unit * ([1, 2, 5].find((k) => (to - from) / (k * unit) <= 6) ?? 10);
  return Array.from({ length: 7 }, (_, i) => (Math.ceil(from / step) + i) * step + 0).filter((x) => x <= to);
}

/** @param {Row} row @param {ChartValue} value */
const valueOf = (row, value) => finite(row[value.column]) ?? 0;

/**
 * Draws a bar for each of the greatest rows, in their own order if all of them fit.
 * @param {Row[]} rows
 * @param {ChartValue} value
 * @param {(row: Row) => Child[]} name
 * @param {(row: Row) => Child[]} figures
 * @returns {Child[]}
 */
function barList(rows, value, name, figures) {
  const shown = rows.length > maxBars ? greatest(rows, value) : rows;
  const ends = shown.flatMap((row) => [valueOf(row, value), finite(row[value.upper]) ?? 0]);
  const least = Math.min(0, ...ends), span = Math.max(0, ...ends) - least || 1;
  const mark = (/** @type {string} */ kind, /** @type {number} */ a, /** @type {number} */ b) =>
    h("i", { class: kind, "--from": percent((Math.min(a, b) - least) / span), "--length": percent(Math.abs(b - a) / span) });
  return [
    h("ol", { class: "bars" }, ...shown.map((row) => {
      const lower = finite(row[value.lower]), upper = finite(row[value.upper]);
      return h("li", {},
        h("span", { class: "name" }, ...name(row)),
        h("span", { class: "track" }, mark("bar", 0, valueOf(row, value)), lower !== null && upper !== null && lower < upper && mark("whisker", lower, upper)),
        h("span", { class: "figure" }, ...figures(row)));
    })),
    rows.length > maxBars && h("p", { class: "note" }, `The ${maxBars} largest of ${number(rows.length)}. The table has them all.`),
  ];
}

/** @param {Row[]} rows @param {ChartValue} value */
function greatest(rows, value) {
  const sizes = Float64Array.from(rows, (row) => Math.abs(valueOf(row, value))).sort();
  const floor = sizes[sizes.length - maxBars];
  const above = rows.filter((row) => Math.abs(valueOf(row, value)) > floor), at = rows.filter((row) => Math.abs(valueOf(row, value)) === floor);
  return above.concat(at).slice(0, maxBars).sort((a, b) => valueOf(b, value) - valueOf(a, value));
}

/** @param {Row} row @param {ChartValue} value */
const figure = (row, value) => (finite(row[value.column]) === null ? cell(row[value.column]) : number(valueOf(row, value)));

/** @type {Figure} */
const bars = (rows, { labels, values: [value] }) =>
  barList(rows, value, (row) => [h("span", { title: label(row, labels) }, label(row, labels))], (row) => [figure(row, value)]);

/** @type {Figure} */
function itemsets(rows, { labels, values: [value] }, columns) {
  const support = columns.findIndex((c) => c.name === "support");
  return barList(rows, value,
    (row) => labels.flatMap((c) => (Array.isArray(row[c]) ? chips(row[c]) : [h("span", {}, cell(row[c]))])),
    (row) => [figure(row, value), support >= 0 && h("small", {}, percent(finite(row[support]) ?? 0))]);
}

/** @type {Figure} */
function rules(rows, { labels, values: [confidence, lift, support] }) {
  const { a: left, b: right, group } = paired(labels);
  return barList(rows, confidence,
    (row) => [group(row), ...chips(row[left]), h("span", { class: "arrow" }, "→"), ...chips(row[right])],
    (row) => [percent(valueOf(row, confidence)), h("small", {}, `lift ${valueOf(row, lift).toFixed(1)}`), h("small", {}, `support ${percent(valueOf(row, support))}`)]);
}

/** A bucket's area is its count, so that buckets of unequal width compare fairly. @type {Figure} */
function histogram(rows, { labels, values: [count] }) {
  const { a: low, b: high, group } = paired(labels);
  const buckets = rows.slice(0, maxBuckets).map((row) => ({ from: finite(row[low]), to: finite(row[high]), n: valueOf(row, count), row }));
  if (labels.length > 2 || buckets.length < 2 || buckets.some((b) => b.from === null || b.to === null)) {
    return barList(rows, count, (row) => [group(row), h("span", {}, `${cell(row[low])} to ${cell(row[high])}`)], (row) => [figure(row, count)]);
  }
  const least = Math.min(...buckets.map((b) => Number(b.from))), span = Math.max(...buckets.map((b) => Number(b.to))) - least || 1;
  const widths = buckets.map((b) => Math.max((Number(b.to) - Number(b.from)) / span, 0.004));
  const densest = Math.max(...buckets.map((b, i) => b.n / widths[i])) || 1;
  return [
    h("div", { class: "histogram", role: "img", "aria-label": `${buckets.length} buckets` }, ...buckets.map((b, i) =>
      h("i", {
        title: `${cell(b.row[low])} to ${cell(b.row[high])}: ${number(b.n)}`,
        "--from": `${(100 * (Number(b.from) - least)) / span}%`, "--length": `${100 * widths[i]}%`, "--height": percent(b.n / widths[i] / densest),
      }, widths[i] >= 0.04 && h("span", {}, short(b.n))))),
    h("div", { class: "axis" }, ...ticks(least, least + span).map((x) => h("span", { "--from": percent((x - least) / span) }, short(x)))),
  ];
}

/** Draws the first two coordinates of each center, to one scale, inside its radius. @type {Figure} */
function clusters(rows, { labels, values: [count, radius] }) {
  const { a: id, b: center, group } = paired(labels);
  const coordinates = (/** @type {Row} */ row) => Object.values(row[center] ?? []).map((x) => finite(x) ?? 0);
  const discs = rows.slice(0, maxBars).map((row) => ({ x: coordinates(row)[0] ?? 0, y: coordinates(row)[1] ?? 0, r: valueOf(row, radius), row }));
  const left = Math.min(...discs.map((d) => d.x - d.r)), right = Math.max(...discs.map((d) => d.x + d.r));
  const bottom = Math.min(...discs.map((d) => d.y - d.r)), top = Math.max(...discs.map((d) => d.y + d.r));
  const scale = Math.min(440 / (right - left || 1), 260 / (top - bottom || 1));
  const x = (/** @type {number} */ v) => 270 + (v - (left + right) / 2) * scale, y = (/** @type {number} */ v) => 145 - (v - (bottom + top) / 2) * scale;
  const tint = (/** @type {Row} */ row) => `var(--series${Math.max(rows.indexOf(row), 0) % 8})`;
  const axes = [
    ...ticks((left + right) / 2 - 220 / scale, (left + right) / 2 + 220 / scale).flatMap((v) =>
      [svg("text", { x: x(v), y: 305, "text-anchor": "middle" }, short(v)), svg("line", { x1: x(v), x2: x(v), y1: 5, y2: 290 })]),
    ...ticks((bottom + top) / 2 - 135 / scale, (bottom + top) / 2 + 135 / scale).flatMap((v) =>
      [svg("text", { x: 36, y: y(v) + 4, "text-anchor": "end" }, short(v)), svg("line", { x1: 42, x2: 500, y1: y(v), y2: y(v) })]),
  ];
  return [h("div", { class: "clusters" },
    svg("svg", { viewBox: "0 0 505 320", role: "img", "aria-label": `${discs.length} clusters` }, ...axes, ...discs.map((d) =>
      svg("g", { "--tint": tint(d.row) },
        svg("title", {}, `${cell(d.row[id])}: ${cell(d.row[center])}`),
        svg("circle", { class: "reach", cx: x(d.x), cy: y(d.y), r: d.r * scale }),
        svg("circle", { cx: x(d.x), cy: y(d.y), r: 3.5 })))),
    h("div", {}, ...barList(rows, count,
      (row) => [h("i", { class: "swatch", "--tint": tint(row) }), group(row), h("span", {}, `${cell(row[id])} at (${coordinates(row).map(short).join(", ")})`)],
      (row) => [figure(row, count)])))];
}

/** @param {Result} result @param {ChartSpec} spec */
export function moment(result, spec) {
  const element = h("figure"), { columns } = result.header;
  const paint = { lines: bars, bars, itemsets, rules, histogram, clusters }[spec.kind];
  function draw() {
    const rows = result.latest(spec.x);
    const start = columns.findIndex((c) => c.name === "window_start");
    const when = spec.x >= 0 && rows.length > 0 && h("span", { class: "note" }, ` ${start >= 0 && start !== spec.x ? `from ${cell(rows[0][start])} to` : "at"} ${cell(rows[0][spec.x])}`);
    put(element, h("figcaption", {}, columns[spec.values[0].column].name, when), ...(rows.length ? paint(rows, spec, columns) : []));
  }
  return { element, draw };
}
