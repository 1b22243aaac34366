// Holds the rows of a result as events bring them.

/** The most rows that are kept of a result that ends, and of one that is live. */
export const maxRows = 500_000, maxLiveRows = 50_000;

/**
 * Reads one line of events, and keeps every digit of a large whole number.
 * @param {string} line
 * @returns {ServerEvent}
 */
export function parseEvent(line) {
  if (!/[[,:]-?\d{16,}[,\]}.]/.test(line)) return JSON.parse(line);
  /** @type {(key: string, value: any, context?: {source?: string}) => any} */
  const exact = (_, value, context) => (typeof value === "number" && Math.abs(value) >= 1e15 ? (context?.source ?? value) : value);
  return JSON.parse(line, exact);
}

export class Result {
  /** Every row kept, oldest first. @type {Row[]} */
  #history = [];
  /** The rows of the refresh that is coming. @type {Row[]} */
  #coming = [];
  /** The rows of the newest whole refresh. @type {Row[]} */
  #snapshot = [];
  /** What live changes add up to, by the row's JSON. @type {Map<string, {row: Row, count: number}>} */
  #counts = new Map();
  #summed;
  #snapshots;
  #end;
  /** How many rows have come. */
  received = 0;

  /** @param {Header} header */
  constructor(header) {
    this.header = header;
    this.#summed = header.live && header.mode === "changes";
    this.#snapshots = header.redraw || (header.live && header.mode === "snapshots");
    this.#end = header.columns.findIndex((c) => c.name === "window_end");
    /** The positions of the columns to show. */
    this.shown = [...header.columns.keys()].slice(this.#summed ? 1 : 0, header.revision ? -1 : undefined);
  }

  /** @param {Row[]} rows */
  add(rows) {
    this.received += rows.length;
    for (const row of rows) {
      if (this.#summed) this.#change(row);
      else (this.#snapshots ? this.#coming : this.#history).push(row);
    }
    this.#forget();
  }

  /** @param {Row} row */
  #change(row) {
    const key = JSON.stringify(this.shown.map((c) => row[c]));
    const count = (this.#counts.get(key)?.count ?? 0) + Number(row[0]);
    if (count > 0) this.#counts.set(key, { row, count });
    else this.#counts.delete(key);
  }

  /** Ends a refresh. One that revises an older window does not replace the newest. */
  refresh() {
    if (!this.#snapshots) return;
    const [coming, end] = [this.#coming, this.#end];
    this.#coming = [];
    for (const row of coming) this.#history.push(row);
    if (end < 0 || !coming.length || !this.#snapshot.length || place(coming[0][end]) >= place(this.#snapshot[0][end])) this.#snapshot = coming;
    this.#forget();
  }

  #forget() {
    const extra = this.#history.length - maxLiveRows;
    if (this.header.live && extra > maxLiveRows / 10) this.#history.splice(0, extra);
  }

  /** Whether more rows are held than a page should hold. */
  get full() {
    return Math.max(this.#history.length, this.#coming.length, this.#counts.size) >= maxRows;
  }

  /** Whether new rows come at the end of those that stay. */
  get grows() {
    return this.header.live && !this.#summed && !this.#snapshots;
  }

  /** The rows that make up the result now. @returns {Row[]} */
  current() {
    if (this.#summed) return [...this.#counts.values()].flatMap(({ row, count }) => Array(count).fill(row));
    return this.#snapshots ? this.#snapshot : this.#history;
  }

  /** The rows from which lines are drawn. */
  history() {
    return this.#summed ? this.current() : this.#history;
  }

  /** The current rows that are furthest along in a column, or all of them for -1. @param {number} column */
  latest(column) {
    const rows = this.current();
    if (column < 0) return rows;
    let newest = rows[0]?.[column], before = newest;
    for (const row of rows) {
      if (row[column] !== before && place((before = row[column])) > place(newest)) newest = before;
    }
    return rows.filter((row) => row[column] === newest);
  }
}

/** Where a number or a time lies on an axis; times are in seconds. @param {Cell} value */
export function place(value) {
  if (typeof value !== "string") return typeof value === "number" ? value : NaN;
  return Number.isNaN(Number(value)) ? Date.parse(value) / 1000 : Number(value);
}
