// Saves the rows that the page holds, in the format "spreadsheet".

import { h } from "./dom.js";
import { cell, isNumeric, isTime } from "./text.js";
/** @import { Result } from "./result.js" */

/** Where a spreadsheet could start a cell with a formula, also if it splits at semicolons or tabs and ignores quotes. */
const formula = /(^|[;\t\n\r])(?=(?:(?![\t\n\r])[\s\0\u0085"])*[=+\-@＝＋－＠])/g;

/** @param {string} text */
const inert = (text) => `"${text.replace(formula, "$1'").replaceAll('"', '""')}"`;

/** @param {Cell} value @param {Column} column */
function field(value, column) {
  if (value === null) return "";
  const text = column.type === "JSON" ? JSON.stringify(value) : cell(value, column);
  return isNumeric(column) || isTime(column) || column.type === "TIME" || column.type === "BOOLEAN" ? text : inert(text);
}

/** @param {Result} result */
export function download(result) {
  const { columns } = result.header;
  const line = (/** @type {(c: number) => string} */ text) => result.shown.map(text).join() + "\n";
  const lines = result.current().map((row) => line((c) => field(row[c], columns[c])));
  const url = URL.createObjectURL(new Blob(["\ufeff", line((c) => inert(columns[c].name)), lines.join("")], { type: "text/csv" }));
  h("a", { href: url, download: "result.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
