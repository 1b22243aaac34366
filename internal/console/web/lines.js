// Lines against time or a number: one plot for each column of values.

import { h, put } from "./dom.js";
import { place } from "./result.js";
import { finite, isTime, label, number, short } from "./text.js";
/** @import { Result } from "./result.js" */

export const maxSeries = 8;
const maxPlots = 4;

/**
 * Groups rows by their labels.
 * @param {Row[]} rows
 * @param {ChartSpec} spec
 */
export function seriesOf(rows, spec) {
  /** @type {Map<string, Row[]>} */
  const series = new Map();
  for (const row of rows) {
    const name = label(row, spec.labels);
    (series.get(name) ?? /** @type {Row[]} */ (series.set(name, []).get(name))).push(row);
  }
  return series;
}

/** @param {Result} result @param {ChartSpec} spec */
export function lines(result, spec) {
  const plots = spec.values.slice(0, maxPlots).map((value, _, all) => plot(result.header, spec, value, all.length > 1 ? 190 : 320));
  const note = h("p", { class: "note" });
  function draw() {
    const series = [...seriesOf(result.history(), spec)];
    const weighed = series.map(([name, rows]) => ({ name, rows, weight: rows.reduce((sum, row) => sum + Math.abs(finite(row[spec.values[0].column]) ?? 0), 0) }));
    const kept = weighed.sort((a, b) => b.weight - a.weight).slice(0, maxSeries).sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    const places = kept.map(({ rows }) => rows.map((row) => place(row[spec.x])));
    const xs = [...new Set(Float64Array.from(places.flat().filter(Number.isFinite)).sort())];
    const index = new Map(xs.map((x, i) => [x, i]));
    const points = kept.map(({ rows }, s) => {
      /** @type {(Row | undefined)[]} */
      const at = Array(xs.length).fill(undefined);
      rows.forEach((row, i) => (at[index.get(places[s][i]) ?? -1] = row)); // a later row revises an earlier
      return at;
    });
    for (const p of plots) p.draw(kept.map((s) => s.name), xs, points);
    put(note, series.length > maxSeries && `The ${maxSeries} largest of ${number(series.length)} series.`);
  }
  return { element: h("div", { class: "lines" }, ...plots.map((p) => p.element), note), draw };
}

/** @param {Header} header @param {ChartSpec} spec @param {ChartValue} value @param {number} height */
function plot(header, spec, value, height) {
  const title = header.columns[value.column].name, timed = isTime(header.columns[spec.x]);
  const banded = value.lower >= 0 && value.upper >= 0;
  const holder = h("div", { role: "img", "aria-label": `${title} by ${header.columns[spec.x].name}` });
  /** @type {uPlot | undefined} */
  let chart;
  let madeFor = "";
  new ResizeObserver(() => holder.clientWidth && chart?.setSize({ width: holder.clientWidth, height })).observe(holder);

  /** @param {string[]} names @returns {uPlot.Options} */
  function options(names) {
    const probe = h("span");
    const color = (/** @type {string} */ name) => () => {
      holder.append(probe);
      probe.style.color = `var(--${name})`;
      const resolved = getComputedStyle(probe).color;
      probe.remove();
      return resolved;
    };
    const axis = { stroke: color("faint"), font: "11px system-ui, sans-serif", ticks: { show: false }, grid: { stroke: color("line"), width: 1 } };
    /** @type {uPlot.Series.Value} */
    const shown = (_, y) => (y == null ? "–" : number(y));
    const bound = { class: "bound", stroke: "transparent", points: { show: false }, spanGaps: true };
    const clock = (/** @type {number} */ x) => new Date(x * 1000).toLocaleString("sv", { timeZone: header.time_zone });
    return {
      width: holder.clientWidth, height, padding: [10, 36, 0, 0],
      tzDate: (x) => uPlot.tzDate(new Date(x * 1000), header.time_zone),
      scales: { x: { time: timed } },
      cursor: { y: false, drag: { x: !header.live } },
      axes: [
        { ...axis, grid: { show: false }, size: 30, space: 90, values: timed ? timeTicks : undefined },
        { ...axis, size: 52, values: (_, ys) => ys.map(short) },
      ],
      series: [
        { label: header.columns[spec.x].name, value: (_, x) => (x == null ? "–" : timed ? clock(x) : number(x)) },
        ...names.flatMap((name, s) => [
          { label: name || title, stroke: color(`series${s}`), width: 1.75, value: shown, points: { size: 4, space: 40, fill: color(`series${s}`) } },
          ...(banded ? [bound, bound] : []),
        ]),
      ],
      bands: banded ? names.map((_, s) => ({ series: [3 * s + 3, 3 * s + 2], fill: () => color(`series${s}`)().replace(")", ", 0.18)") })) : [],
    };
  }

  /** @param {string[]} names @param {number[]} xs @param {(Row | undefined)[][]} points */
  function draw(names, xs, points) {
    const columns = banded ? [value.column, value.lower, value.upper] : [value.column];
    /** @type {uPlot.AlignedData} */
    const data = [xs, ...points.flatMap((at) => columns.map((c) => at.map((row) => row && finite(row[c]))))];
    const key = JSON.stringify([names, getComputedStyle(holder).color]); // the theme may have changed
    if (chart && key === madeFor) return chart.setData(data);
    chart?.destroy();
    madeFor = key;
    chart = new uPlot(options(names), data, holder);
  }
  return { element: h("figure", {}, h("figcaption", {}, title, banded && h("span", { class: "note" }, " with its bounds")), holder), draw };
}

/** The form of a time on an axis, by the seconds between two. */
const timeTicks = [[365 * 86400, "{YYYY}"], [28 * 86400, "{YYYY}-{MM}"], [86400, "{MMM} {D}"], [3600, "{MMM} {D} {HH}:{mm}"], [60, "{HH}:{mm}"], [1, "{HH}:{mm}:{ss}"], [0.001, "{mm}:{ss}.{fff}"]]
  .map((tick) => [...tick, null, null, null, null, null, null, 1]);
