// A table that makes elements only for the rows in sight.

import { h, put } from "./dom.js";
import { cell, isNumeric } from "./text.js";
/** @import { Result } from "./result.js" */

const rowHeight = 28, spareRows = 8, widestColumn = 80, longestCell = 2000;

/** @param {Result} result */
export function table(result) {
  const { columns } = result.header;
  const widths = result.shown.map((c) => Math.max(columns[c].name.length, 4));
  const cols = widths.map(() => h("col"));
  const align = (/** @type {number} */ c) => (isNumeric(columns[c]) ? "number" : undefined);
  const body = h("tbody");
  const grid = h("table", {},
    h("colgroup", {}, ...cols, h("col")),
    h("thead", {}, h("tr", {}, ...result.shown.map((c) => h("th", { scope: "col", class: align(c), title: columns[c].type }, columns[c].name)), h("td"))),
    body);
  const element = h("div", { class: "grid", tabindex: 0, role: "region", "aria-label": "Rows", scroll: () => paint() }, grid);
  const gap = (/** @type {number} */ n) => n > 0 && h("tr", { class: "gap", "aria-hidden": "true", "--height": `${n * rowHeight}px` });
  /** @type {Row[]} */
  let rows = [];

  /** @param {Row} row @param {number} index */
  function line(row, index) {
    return h("tr", { "aria-rowindex": index + 2 }, ...result.shown.map((c, k) => {
      const text = cell(row[c], columns[c]).slice(0, longestCell);
      widths[k] = Math.max(widths[k], Math.min(text.length, widestColumn));
      return h("td", { class: row[c] === null ? `null ${align(c) ?? ""}` : align(c), title: text.length > 24 && text }, text);
    }), h("td"));
  }

  function paint(atEnd = false) {
    const count = Math.ceil(window.innerHeight / rowHeight) + 2 * spareRows;
    const first = Math.max(0, Math.min(atEnd ? Infinity : Math.floor(element.scrollTop / rowHeight) - spareRows, rows.length - count));
    const visible = rows.slice(first, first + count);
    put(body, gap(first), ...visible.map((row, i) => line(row, first + i)), gap(rows.length - first - visible.length));
    cols.forEach((col, k) => (col.style.width = `${widths[k] + 4}ch`));
    grid.setAttribute("aria-rowcount", String(rows.length + 1));
  }

  function draw() {
    const follow = result.grows && element.scrollTop + element.clientHeight >= element.scrollHeight - rowHeight;
    rows = result.current();
    paint(follow);
    if (follow) element.scrollTop = element.scrollHeight;
  }
  return { element, draw };
}
