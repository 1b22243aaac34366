// Picks a period of a cube, a measure and a dimension, and shows the answer.

import { records } from "./api.js";
import { choices, h, put } from "./dom.js";
import { colored } from "./editor.js";
import { cell, quoteName, quoteText } from "./text.js";
/** @import { runner } from "./runner.js" */

/** @type {Record<string, number>} */
const periods = { "Last 5 minutes": 300, Hour: 3600, Day: 86400, Month: 30 * 86400, Year: 365 * 86400 };

/** @param {CatalogObject} cube @param {Catalog} catalog @param {ReturnType<typeof runner>} r */
export function cubePicker(cube, catalog, r) {
  const time = (/** @type {string} */ id) => h("input", { id, type: "datetime-local", step: 1, required: true, change: () => (recent.press(""), ask()) });
  const pick = (/** @type {string} */ id, /** @type {string[]} */ names) =>
    h("select", { id, change: () => ask() }, ...names.map((name) => h("option", { value: name }, name || "nothing")));
  const from = time("from"), to = time("to"), measure = pick("measure", cube.measures ?? []), by = pick("by", [...(cube.dimensions ?? []), ""]);
  const recent = choices("Period", [...Object.keys(periods), "All"], last), sql = h("pre", { class: "sql" });
  const strip = h("div", { class: "frames", "aria-hidden": "true" }); // the fields do the same by keyboard
  /** @type {{start: number, end: number, element: HTMLElement}[]} */
  let frames = [];

  /** @param {number} start @param {number} end @param {string} name of the period, if it has one */
  function choose(start, end, name) {
    [from.valueAsNumber, to.valueAsNumber] = [start, end];
    recent.press(name);
    ask();
  }

  /** @param {string} name */
  async function last(name) {
    const [rows] = await records(`SELECT frame_start, frame_end FROM riffle_frames WHERE "cube" = ${quoteText(cube.name)} ORDER BY 1`).catch(() => [[]]);
    frames = rows.map((row) => {
      const start = Date.parse(cell(row.frame_start)), end = Date.parse(cell(row.frame_end));
      const click = (/** @type {MouseEvent} */ e) =>
        e.shiftKey ? choose(Math.min(start, from.valueAsNumber), Math.max(end, to.valueAsNumber), "") : choose(start, end, "");
      return { start, end, element: h("i", { title: `${row.frame_start} to ${row.frame_end}`, "--weight": Math.log2(2 + (end - start) / 60000), click }) };
    });
    put(strip, ...frames.map((f) => f.element));
    const now = Math.ceil(Date.now() / 1000) * 1000;
    if (name === "All") choose(frames[0]?.start ?? now - 1000, frames.at(-1)?.end ?? now, name);
    else choose(now - 1000 * periods[name], now, name);
  }

  function ask() {
    if (!from.value || !to.value) return;
    for (const f of frames) f.element.classList.toggle("chosen", f.start < to.valueAsNumber && f.end > from.valueAsNumber);
    const instant = (/** @type {HTMLInputElement} */ input) => quoteText(new Date(input.valueAsNumber).toISOString().replace(".000", ""));
    const text = `SELECT ${["window_start", "window_end", by.value, measure.value].filter(Boolean).join(", ")}\n` +
      `FROM ${quoteName(cube.name)} [FROM ${instant(from)} TO ${instant(to)}]${by.value && `\nGROUP BY ${by.value} ORDER BY ${by.value}`}`;
    put(sql, colored(text, catalog));
    void r.start(text);
  }

  const field = (/** @type {string} */ name, /** @type {HTMLElement} */ control) => h("label", {}, name, control);
  void last("All");
  return h("section", { class: "card picker" },
    h("div", { class: "toolbar" }, recent.element, r.status),
    strip, h("p", { class: "note" }, "The frames that the cube keeps, oldest first. Click one, and Shift-click another."),
    h("div", { class: "fields" }, field("From (UTC)", from), field("To (UTC)", to), field("Measure", measure), field("By", by)),
    sql, r.problem);
}
