// The SQL editor: a plain textarea, over a copy of its text that has the colours and
// the mark of an error, with a list of completions at the caret.

import { h, put } from "./dom.js";
import { quoteName } from "./text.js";

const tokens = /(--.*|\/\*[^]*?(?:\*\/|$))|('(?:[^']|'')*'?)|(\b\d[\d_.]*\b)|("[^"]*"?|[\p{L}_][\p{L}\d_]*)/gu;
const maxCompletions = 8, maxColored = 50_000;

/** @typedef {{text: string, detail: string}} Completion */

/**
 * Returns the text as nodes, with colours.
 * @param {string} text
 * @param {Catalog} catalog
 */
export function colored(text, catalog) {
  const keywords = new Set(catalog.keywords), nodes = document.createDocumentFragment();
  let at = 0;
  for (const m of text.slice(0, maxColored).matchAll(tokens)) {
    const end = m.index + m[0].length;
    const kind = m[1] ? "comment" : m[2] || m[3] ? "literal" : keywords.has(m[0].toLowerCase()) ? "keyword" : text[end] === "(" ? "call" : "";
    if (!kind) continue;
    nodes.append(text.slice(at, m.index), h("span", { class: kind }, m[0]));
    at = end;
  }
  nodes.append(text.slice(at));
  return nodes;
}

/**
 * Returns where the last statement of a script starts and ends, less comments and semicolons around it.
 * @param {string} text
 */
export function lastStatement(text) {
  const bare = text.replace(tokens, (token, comment) => (comment ? " " : "x").repeat(token.length)).replace(/[;\s]+$/, "");
  const from = bare.lastIndexOf(";") + 1;
  return { start: from + Math.max(bare.slice(from).search(/\S/), 0), end: bare.length };
}

/**
 * Returns what a word may become: the columns of the objects that the text names come first.
 * @param {string} word
 * @param {string} before the text before it
 * @param {string} text
 * @param {Catalog} catalog
 * @returns {Completion[]}
 */
function complete(word, before, text, catalog) {
  const name = (/** @type {string} */ n) => (/^[\p{L}_][\p{L}\d_]*$/u.test(n) ? n : quoteName(n));
  const lower = text.toLowerCase(), prefix = word.toLowerCase();
  const objects = catalog.objects.map((o) => ({ text: name(o.name), detail: o.kind }));
  const columns = catalog.objects.filter((o) => lower.includes(o.name.toLowerCase())).flatMap((o) => o.columns.map((c) => ({ text: name(c.name), detail: c.type })));
  const keywords = catalog.keywords.map((k) => ({ text: k.toUpperCase(), detail: "" }));
  const functions = catalog.functions.map((f) => ({ text: `${f.name}(`, detail: f.usage }));
  const all = /\b(from|join|into|subscribe|describe|global)\s+$/i.test(before) ? objects : [...columns, ...keywords, ...functions, ...objects];
  const found = all.filter((c) => c.text.replace(/^"/, "").toLowerCase().startsWith(prefix) && c.text.toLowerCase() !== prefix);
  return found.filter((c, i) => found.findIndex((d) => d.text === c.text) === i).slice(0, maxCompletions);
}

/**
 * @param {() => Catalog} catalog
 * @param {(live: boolean) => void} submit
 * @param {() => void} changed
 */
export function editor(catalog, submit, changed) {
  const colors = h("pre", { "aria-hidden": "true" }), marks = h("pre", { class: "marks", "aria-hidden": "true" });
  const list = h("ul", { id: "completions", role: "listbox", "aria-label": "Completions", hidden: true });
  const input = h("textarea", {
    id: "sql", "aria-label": "SQL", "aria-autocomplete": "list", "aria-controls": "completions", placeholder: "SELECT …",
    spellcheck: "false", autocapitalize: "off", autocomplete: "off", rows: 1,
    input: (/** @type {InputEvent} */ e) => (paint(), changed(), offer(e.inputType === "insertText" ? 2 : Infinity)),
    keydown: onKey, blur: close, click: close,
  });
  /** @type {Completion[]} */
  let offered = [];
  let active = 0, wordStart = 0;

  function paint() {
    put(colors, colored(input.value, catalog()), "\n");
    put(marks);
    input.removeAttribute("aria-invalid");
  }

  function close() {
    offered = [];
    list.hidden = true;
    input.removeAttribute("aria-activedescendant");
  }

  /** Lists the completions of the word at the caret, if it has at least so many letters. @param {number} least */
  function offer(least) {
    const before = input.value.slice(0, input.selectionStart), word = /[\p{L}\d_]*$/u.exec(before.slice(-100))?.[0] ?? "";
    const last = [...before.slice(-maxColored).matchAll(tokens)].at(-1);
    const quoted = last && (last[1] || last[2]) && before.endsWith(last[0]);
    wordStart = before.length - word.length;
    offered = word.length < least || quoted ? [] : complete(word, before.slice(0, wordStart).slice(-100), input.value, catalog());
    if (!offered.length) return close();
    const caret = h("span");
    put(marks, before.slice(0, wordStart), caret, input.value.slice(wordStart));
    list.hidden = false;
    select(0);
    list.style.top = `${caret.offsetTop + 22}px`;
    list.style.left = `${Math.max(0, Math.min(caret.offsetLeft - 10, input.clientWidth - list.offsetWidth))}px`;
  }

  /** @param {number} index */
  function select(index) {
    active = (index + offered.length) % offered.length;
    put(list, ...offered.map((c, i) => h("li", {
      id: `completion${i}`, role: "option", "aria-selected": String(i === active),
      mousedown: (/** @type {MouseEvent} */ e) => (e.preventDefault(), accept(c)),
    }, c.text.replace(/\($/, ""), h("small", {}, c.detail))));
    input.setAttribute("aria-activedescendant", `completion${active}`);
  }

  /** @param {Completion} completion */
  function accept(completion) {
    input.setSelectionRange(wordStart, input.selectionStart);
    document.execCommand("insertText", false, completion.text); // the one way that keeps undo
    close();
  }

  /** Tab leaves the editor unless there is a completion to take. @param {KeyboardEvent} e */
  function onKey(e) {
    if (e.key === "Enter" && (e.ctrlKey || e.metaKey)) close(), submit(e.shiftKey);
    else if (e.key === " " && e.ctrlKey) offer(0);
    else if (!offered.length) return;
    else if (e.key === "ArrowDown" || e.key === "ArrowUp") select(active + (e.key === "ArrowDown" ? 1 : -1));
    else if (e.key === "Tab" || (e.key === "Enter" && active > 0)) accept(offered[active]);
    else if (e.key === "Escape") close(), e.stopPropagation();
    else return void (e.key.length > 1 && e.key !== "Shift" && close());
    e.preventDefault();
  }

  return {
    element: h("div", { class: "editor" }, marks, colors, input, list),
    input,
    /** @param {string} text */
    set(text) {
      input.value = text;
      paint();
      changed();
    },
    /** Marks some bytes of the text as wrong, and puts the caret there. @param {number} start @param {number} end */
    mark(start, end) {
      const bytes = new TextEncoder().encode(input.value);
      const [from, to] = [start, end].map((n) => new TextDecoder().decode(bytes.subarray(0, Math.max(n, 0))).length);
      put(marks, input.value.slice(0, from), h("mark", {}, input.value.slice(from, to) || " "), input.value.slice(to));
      input.setAttribute("aria-invalid", "true");
      input.setSelectionRange(from, from);
    },
  };
}
