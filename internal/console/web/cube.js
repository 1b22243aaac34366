// Picks a period of a cube, a measure and a dimension, and shows the answer.

import { choices, h, put } from "./dom.js";
import { colored } from "./editor.js";
import { quoteName, quoteText } from "./text.js";
/** @import { runner } from "./runner.js" */

/** @type {Record<string, number>} */
const periods = { "5 minutes": 300, Hour: 3600, Day: 86400, Month: 30 * 86400, Year: 365 * 86400 };

/** @param {CatalogObject} cube @param {Catalog} catalog @param {ReturnType<typeof runner>} r */
export function cubePicker(cube, catalog, r) {
  const time = (/** @type {string} */ id) => h("input", { id, type: "datetime-local", step: 1, required: true, change: () => (recent.press(""), ask()) });
  const pick = (/** @type {string} */ id, /** @type {string[]} */ names) =>
    h("select", { id, change: () => ask() }, ...names.map((name) => h("option", { value: name }, name || "nothing")));
  const from = time("from"), to = time("to"), measure = pick("measure", cube.measures ?? []), by = pick("by", [...(cube.dimensions ?? []), ""]);
  const recent = choices("The last", Object.keys(periods), last), sql = h("pre", { class: "sql" });

  /** @param {string} name */
  function last(name) {
    to.valueAsNumber = Math.ceil(Date.now() / 1000) * 1000;
    from.valueAsNumber = to.valueAsNumber - 1000 * periods[name];
    recent.press(name);
    ask();
  }

  function ask() {
    if (!from.value || !to.value) return;
    const instant = (/** @type {HTMLInputElement} */ input) => quoteText(new Date(input.valueAsNumber).toISOString().replace(".000", ""));
    const text = `SELECT ${["window_start", "window_end", by.value, measure.value].filter(Boolean).join(", ")}\n` +
      `FROM ${quoteName(cube.name)} [FROM ${instant(from)} TO ${instant(to)}]${by.value && `\nGROUP BY ${by.value} ORDER BY ${by.value}`}`;
    put(sql, colored(text, catalog));
    void r.start(text);
  }

  const field = (/** @type {string} */ name, /** @type {HTMLElement} */ control) => h("label", {}, name, control);
  last("Hour");
  return h("section", { class: "card picker" },
    h("div", { class: "toolbar" }, h("span", { class: "note" }, "The last"), recent.element, r.status),
    h("div", { class: "fields" }, field("From (UTC)", from), field("To (UTC)", to), field("Measure", measure), field("By", by)),
    sql, r.problem);
}
