// The pages that show how the objects are doing, from the server's system tables.

import { records } from "./api.js";
import { cubePicker } from "./cube.js";
import { h, put, svg } from "./dom.js";
import { colored } from "./editor.js";
import { runner } from "./runner.js";
import { cell, duration, number, quoteName, size } from "./text.js";
/** @import { Child } from "./dom.js" */
/** @typedef {Record<string, Cell>} Entry a row of a system table */
/** @typedef {ReturnType<typeof watcher>} Watcher */

const pollEvery = 1000, catalogEvery = 5, keptRates = 60;
/** A listing has no column for these. They are on the object's own page; a site of another version has an error. */
const details = ["tilt", "grain", "covers from", "covers to", "shared with", "emits", "error", "error factor", "adaptations", "version"];
/** Each object has its own share, so that a noisy one hides no other's. */
const newestRejects = "SELECT time, object, reason, record FROM riffle_rejects QUALIFY row_number() OVER (PARTITION BY object ORDER BY time DESC) <= 20 ORDER BY time DESC";
const order = ["streams", "views", "cubes", "tables", "sinks", "sites"].map((name) => `riffle_${name}`);

/** @param {string} name */
export const objectLink = (name) => h("a", { href: `#/object/${encodeURIComponent(name)}`, title: name }, name);

/**
 * Reads the system tables each second while the page is in sight, and works out rates.
 * @param {() => Catalog} catalog
 * @param {() => void} refreshCatalog
 * @param {(ok: boolean) => void} reached
 */
export function watcher(catalog, refreshCatalog, reached) {
  /** @type {Map<string, Entry[]>} */
  let tables = new Map();
  /** @type {Entry[]} */
  let rejects = [];
  /** @type {Map<string, {rows: number, at: number, rates: number[]}>} */
  let counts = new Map();
  /** @type {(() => void) | undefined} */
  let listener;

  /** @param {boolean} thorough */
  async function read(thorough) {
    const present = order.filter((name) => catalog().objects.some((o) => o.name === name));
    const queries = present.map((name) => `SELECT * FROM ${name}`);
    if (thorough && listener) queries.push(newestRejects);
    const results = await records(queries.join(";")), before = counts, at = performance.now() / 1000;
    tables = new Map(present.map((name, i) => [name, results[i]]));
    rejects = results[present.length] ?? rejects;
    counts = new Map();
    for (const [table, entries] of tables) {
      for (const { name, rows } of entries) {
        const last = before.get(`${table} ${name}`);
        if (typeof rows !== "number" || table === "riffle_tables") continue;
        const rates = last ? [...last.rates, Math.max(rows - last.rows, 0) / (at - last.at)].slice(-keptRates) : [];
        counts.set(`${table} ${name}`, { rows, at, rates });
      }
    }
  }

  let turn = 0;
  async function poll() {
    if (!document.hidden) {
      const thorough = turn++ % catalogEvery === 0;
      if (thorough) refreshCatalog();
      await read(thorough).then(() => (reached(true), listener?.()), () => reached(false));
    }
    setTimeout(poll, pollEvery);
  }
  void poll();

  return {
    tables: () => tables,
    rejects: () => rejects,
    rates: (/** @type {string} */ table, /** @type {Entry} */ entry) => counts.get(`${table} ${entry.name}`)?.rates,
    /** @param {(() => void) | undefined} update */
    listen(update) {
      turn = 0;
      (listener = update)?.();
    },
  };
}

/** Shows rates smoothed over five seconds, since rows come in bursts. @param {number[]} raw */
function rate(raw) {
  const rates = raw.map((_, i) => raw.slice(Math.max(i - 4, 0), i + 1)).map((some) => some.reduce((a, b) => a + b) / some.length);
  const top = Math.max(...rates) || 1, last = rates.at(-1);
  const points = rates.map((r, i) => `${72 - ((rates.length - 1 - i) * 72) / Math.max(rates.length - 1, 15)},${17 - (14 * r) / top}`).join(" ");
  return h("span", {}, svg("svg", { class: "spark", width: 72, height: 18, "aria-hidden": "true" }, svg("polyline", { points })),
    h("span", { class: "rate" }, last === undefined ? "–" : number(last < 10 ? Math.round(last * 10) / 10 : Math.round(last))));
}

/** @param {string} name @param {Cell} value @returns {Child} */
function figure(name, value) {
  const clock = typeof value === "string" && name !== "record" && value.match(/^(\d+):(\d\d):(\d\d(?:\.\d+)?)$/);
  if (value === null) return "–";
  if (clock) return duration(3600 * Number(clock[1]) + 60 * Number(clock[2]) + Number(clock[3]));
  if (typeof value === "number") return name.endsWith("bytes") ? size(value) : number(value);
  if (name === "up") return h("span", { class: value ? "dot" : "dot bad" }, value ? "up" : "missing");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (name === "status" || name === "error") return h("span", { class: name === "error" || value === "failed" ? "dot bad" : "dot" }, cell(value));
  return name === "record" ? cell(value).slice(0, 500) : cell(value).replace(/^([\d-]{10})T([\d:]{8})[.\d]*Z$/, "$1 $2");
}

/** Returns what is worth saying of an entry, by name. @param {Watcher} w @param {string} table @param {Entry} entry @param {Entry[]} all */
function facts(w, table, entry, all) {
  const rates = w.rates(table, entry) ?? (table === "riffle_sites" && []); // a missing site has no count
  return Object.entries(entry).flatMap(([name, value]) => {
    if ((name === "error" || name === "ended") && !all.some((e) => e[name])) return [];
    const kind = ["error", "reason"].includes(name) ? "long" : name === "record" ? "long code" : name === "lag" || all.some((e) => typeof e[name] === "number") ? "number" : "";
    const linked = ["name", "object", "view"].includes(name) && table !== "riffle_sites" && value !== null;
    const fact = { name: name.replaceAll("_", " "), kind, value: linked ? objectLink(cell(value)) : figure(name, value) };
    return name === "rows" && rates ? [{ name: "rows a second", kind, value: rate(rates) }, fact] : [fact];
  });
}

/** @param {Watcher} w @param {string} table @param {Entry[]} entries */
function listing(w, table, entries) {
  const title = table.replace(/^riffle_(.)/, (_, first) => first.toUpperCase());
  const rows = entries.map((entry) => facts(w, table, entry, entries).filter((f) => !details.includes(f.name)));
  return rows.length > 0 && h("section", { class: "card" }, h("h2", {}, title),
    h("div", { class: "listing" }, h("table", { "aria-label": title },
      h("thead", {}, h("tr", {}, ...rows[0].map((f) => h("th", { scope: "col", class: f.kind }, f.name)))),
      h("tbody", {}, ...rows.flatMap((row, i) => [
        h("tr", {}, ...row.map((f) => h("td", { class: f.kind }, f.value))),
        Boolean(entries[i].error) && h("tr", {}, h("td", { class: "long trouble", colspan: row.length }, cell(entries[i].error))),
      ])))));
}

/**
 * Makes an element's children like the given ones by changing only what differs, so
 * that focus, selection and scrolling stay.
 * @param {Element} element
 * @param {Child[]} children
 */
function update(element, ...children) {
  /** @param {Node} old @param {Node} next */
  function mend(old, next) {
    const nodes = [...next.childNodes];
    while (old.childNodes.length > nodes.length) old.lastChild?.remove();
    nodes.forEach((node, i) => {
      const there = old.childNodes[i];
      if (!there) old.appendChild(node);
      else if (there.cloneNode().isEqualNode(node.cloneNode())) mend(there, node);
      else there.replaceWith(node);
    });
  }
  mend(element, h("div", {}, ...children));
}

/** @param {Watcher} w */
export function monitorPage(w) {
  const element = h("div", { class: "page" });
  function draw() {
    const cards = [...w.tables(), /** @type {const} */ (["riffle_rejects", w.rejects().slice(0, 20)])].map(([table, entries]) => listing(w, table, entries));
    update(element, h("h1", {}, "Status"), ...cards,
      w.tables().size > 0 && !cards.some(Boolean) && h("section", { class: "card" }, h("p", {}, "Nothing is here yet. Start with CREATE STREAM on the Query page.")));
  }
  return { element, update: draw };
}

/** Starts a line at each clause. @param {string} sql */
const inLines = (sql) => sql.replace(/('[^']*'|"[^"]*"|\([^()]*\)|\[[^\]]*\])| (?=(?:SELECT|FROM|WHERE|GROUP BY|HAVING|ORDER BY) )/g, (_, kept) => kept ?? "\n");

/** @param {string} name @param {Catalog} catalog @param {Watcher} w @param {(example: Example) => void} open */
export function objectPage(name, catalog, w, open) {
  const object = catalog.objects.find((o) => o.name === name);
  if (!object) return { element: h("section", { class: "card" }, h("p", {}, `There is no object called ${name}.`)) };
  const r = runner(), figures = h("dl", { class: "facts" }), rejects = h("div", { class: "page" }), quoted = quoteName(name);
  const action = (/** @type {string} */ title, /** @type {string} */ sql, /** @type {boolean} */ live) => h("button", { type: "button", click: () => open({ title, sql, live }) }, title);
  const cube = object.kind === "cube", readable = object.kind !== "sink" && !cube, planned = object.kind.endsWith("view") && object.query;
  if (planned) void r.start(object.kind === "view" ? `EXPLAIN ${planned}` : `EXPLAIN SUBSCRIBE (${planned})`);

  function draw() {
    const mine = [...w.tables()].filter(([table]) => table !== "riffle_sites")
      .flatMap(([table, entries]) => entries.filter((e) => e.name === name).flatMap((e) => facts(w, table, e, [e]).slice(1)));
    update(figures, ...mine.map((f) => h("div", {}, h("dt", {}, f.name), h("dd", {}, f.value))));
    update(rejects, listing(w, "riffle_rejects", w.rejects().filter((e) => e.object === name)));
  }
  const element = h("div", { class: "page" },
    h("div", { class: "heading" }, h("h1", {}, name), h("span", { class: "note" }, object.kind),
      readable && action("Query", `SELECT * FROM ${quoted} LIMIT 1000`, false), readable && action("Follow live", `SUBSCRIBE ${quoted}`, true)),
    ...(cube ? [cubePicker(object, catalog, r), r.element] : []),
    h("section", { class: "card" }, figures, put(h("pre", { class: "sql" }), colored(inLines(object.definition), catalog)),
      h("div", { class: "schema" }, ...object.columns.map((c) => h("span", { class: "chip" }, c.name, h("small", {}, c.type))))),
    ...(cube ? [] : [r.problem, r.element]), rejects);
  return { element, runner: r, update: draw };
}
