// Turns values into text.

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const precise = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** A number for people to read. @param {number} x */
export const number = (x) => (Math.abs(x) >= 1000 ? whole : precise).format(x);

/** A number for an axis, such as 1.5M. @param {number} x */
export const short = (x) => (Math.abs(x) >= 10000 ? brief : precise).format(x);

/** @param {number} share from 0 to 1 */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {number} n */
export const rows = (n) => (n === 1 ? "1 row" : `${number(n)} rows`);

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {Column} column */
export const isNumeric = (column) => /^(BIGINT|DOUBLE|DECIMAL\(.*\))$/.test(column.type);

/** @param {Column} column */
export const isTime = (column) => column.type === "TIMESTAMP" || column.type === "DATE";

/**
 * A value in full.
 * @param {Cell} value
 * @param {Column} [column]
 */
export function cell(value, column) {
  if (value === null) return "NULL";
  if (typeof value === "object") return JSON.stringify(value);
  const scale = typeof value === "number" && column?.type.match(/^DECIMAL\(\d+,(\d+)\)$/);
  return scale ? Number(value).toFixed(Number(scale[1])) : String(value);
}

/** The values of some columns, as the name of a bar or a line. @param {Row} row @param {number[]} columns */
export const label = (row, columns) => columns.map((c) => cell(row[c])).join(" · ");

/** A value as a finite number, or null. @param {Cell | undefined} value */
export function finite(value) {
  const x = typeof value === "number" || typeof value === "string" ? Number(value) : NaN;
  return Number.isFinite(x) ? x : null;
}

/** @param {string} name */
export const quoteName = (name) => `"${name.replaceAll('"', '""')}"`;

/** @param {string} text */
export const quoteText = (text) => `'${text.replaceAll("'", "''")}'`;
