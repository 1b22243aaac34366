// Shows what a script gives: its results, each as a chart or a table, and its remarks.

import { choices, h, paced, put } from "./dom.js";
import { download } from "./download.js";
import { moment } from "./figures.js";
import { lines, maxSeries, seriesOf } from "./lines.js";
import { Result } from "./result.js";
import { table } from "./table.js";
import { cell, number, rows } from "./text.js";

const maxRemarks = 20;

/** @typedef {{element: HTMLElement, draw: () => void}} Picture */

/** Shows the rows of EXPLAIN. @param {Result} result @returns {Picture} */
function plan(result) {
  const element = h("div", { class: "plan" });
  /** @param {Row} row */
  function step([text, ...rest]) {
    const [, branches, name] = cell(text).match(/^([ │├└─]*)([^]*)/) ?? [];
    return h("div", {}, h("pre", {}, branches), h("div", {}, h("code", {}, name), h("small", {}, rest.filter((x) => x !== null).map((x) => cell(x)).join(" · "))));
  }
  return { element, draw: () => void put(element, ...result.current().map(step)) };
}

/** Returns the ways to show a result, the best first. @param {Result} result @returns {Record<string, () => Picture>} */
function pictures(result) {
  const spec = result.header.chart, Table = () => table(result);
  if (result.header.columns.slice(0, 2).map((c) => c.name).join() === "plan,sends") return { Plan: () => plan(result), Table };
  if (!spec) return { Table };
  if (spec.kind !== "lines") return { Chart: () => moment(result, spec), Table };
  return { Lines: () => lines(result, spec), ...(spec.labels.length ? { Bars: () => moment(result, spec) } : {}), Table };
}

/** Lines suit a few series, and a listing of records suits no chart. @param {Result} result @param {string[]} names */
function bestPicture(result, names) {
  const spec = result.header.chart;
  if (!spec || (spec.kind !== "lines" && spec.kind !== "bars")) return names[0];
  const windowed = result.header.columns[spec.x]?.name.startsWith("window_"), sample = result.history().slice(-2000);
  if (spec.values.length > 4 || (!windowed && spec.labels.length + spec.values.length > 3)) return "Table";
  if (spec.kind === "bars") return sample.length > 1 ? names[0] : "Table";
  const series = seriesOf(sample, spec).size, single = series === sample.length && !result.header.live;
  if (series <= 1.5 * maxSeries && !single) return "Lines";
  return windowed && spec.labels.length > 0 ? "Bars" : "Table";
}

/** @param {Result} result */
function panel(result) {
  const makers = pictures(result), names = Object.keys(makers);
  const body = h("div", { class: "picture" }), count = h("span", { class: "note count" });
  /** @type {Picture | undefined} */
  let picture;
  let shown = "", chosen = "";
  const tabs = choices("Show as", names, (name) => ((chosen = name), draw()));
  function draw() {
    const name = chosen || bestPicture(result, names), n = result.current().length;
    if (name !== shown) {
      picture = makers[(shown = name)]();
      put(body, picture.element);
      tabs.press(name);
    }
    picture?.draw();
    put(count, rows(n), result.received > n && ` now, ${number(result.received)} received`);
  }
  const save = h("button", { type: "button", class: "save", title: "Save these rows as CSV for a spreadsheet", click: () => download(result) }, "Download");
  const element = h("section", { class: "card result" }, h("header", {}, names.length > 1 && tabs.element, count, save), body);
  return { element, draw: paced(draw) };
}

/** @param {Problem} problem */
export const problemBox = (problem) =>
  h("div", { class: "problem", role: "alert" }, h("strong", {}, problem.message), problem.hint && h("span", {}, problem.hint));

/** Returns an element, and a function that takes each event of a script. */
export function output() {
  const remarks = h("div", { class: "remarks" });
  const element = h("div", { class: "output" }, remarks);
  /** @type {{result: Result, draw: () => void}[]} */
  const panels = [];

  /** Returns false once the page holds as many rows as it can. @param {ServerEvent} e */
  function take(e) {
    const last = panels.at(-1);
    if (e.event === "result") {
      const result = new Result(e), p = panel(result);
      panels.push({ result, draw: p.draw });
      element.append(p.element);
      p.draw();
    } else if (e.event === "rows" && last) {
      last.result.add(e.rows);
      last.draw();
    } else if (e.event === "step" && e.refresh && last) {
      last.result.refresh();
      last.draw();
    } else if ((e.event === "notice" || e.event === "reject") && remarks.childElementCount < maxRemarks) {
      remarks.append(h("p", {}, e.event === "reject" ? `Set aside: ${e.text}` : e.text));
    }
    return !last?.result.full;
  }
  return { element, take, redraw: () => panels.forEach((p) => p.draw()) };
}
