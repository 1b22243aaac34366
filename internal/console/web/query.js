// The page on which SQL is written and run.

import { h } from "./dom.js";
import { editor, lastStatement } from "./editor.js";
import { runner } from "./runner.js";

const draftKey = "riffle.draft";

/** @param {() => Catalog} catalog @param {() => void} finished is told when the catalog may have changed */
export function queryPage(catalog, finished) {
  const r = runner();
  const e = editor(catalog, (live) => void (live ? follow() : submit("", "")), () => sessionStorage.setItem(draftKey, e.input.value));
  e.set(sessionStorage.getItem(draftKey) ?? "");

  /** Runs the editor's text, with its last statement between two pieces of ASCII. @param {string} before @param {string} after */
  async function submit(before, after) {
    const text = e.input.value, { start, end } = lastStatement(text), head = text.slice(0, start);
    const at = (await r.start(head + before + text.slice(start, end) + after + text.slice(end)))?.position;
    const headBytes = new TextEncoder().encode(head).length;
    const unwrapped = (/** @type {number} */ i) => (i <= headBytes ? i : Math.max(i - before.length, headBytes));
    if (at && e.input.value === text) e.mark(unwrapped(at.start), unwrapped(at.end));
    finished();
  }

  const last = () => e.input.value.slice(lastStatement(e.input.value).start);
  const follow = () => (/^(\(|(select|from|with|values)\b)/i.test(last()) ? submit("SUBSCRIBE (", ")") : submit("", ""));

  /** Asking for a plan must change nothing, so only SET may come before the query. */
  function explain() {
    let rest = e.input.value.slice(0, lastStatement(e.input.value).start);
    for (let s = lastStatement(rest); s.end > 0; s = lastStatement((rest = rest.slice(0, s.start)))) {
      if (!/^set\b/i.test(rest.slice(s.start))) return r.refuse({ code: "script", message: "Plan takes one query, which only SET may come before.", hint: "Run the other statements first, and then take them out." });
    }
    void submit(/^explain\b/i.test(last()) ? "" : "EXPLAIN ", "");
  }

  const element = h("div", { class: "page" },
    h("h1", { class: "unseen" }, "Query"),
    h("section", { class: "card compose" }, e.element, r.problem,
      h("div", { class: "toolbar" },
        h("button", { type: "button", id: "run", class: "primary", click: () => submit("", "") }, "Run", h("kbd", {}, "Ctrl ↵")),
        h("button", { type: "button", id: "follow", title: "Keep the result up to date (Ctrl+Shift+Enter)", click: follow }, "Run live"),
        h("button", { type: "button", id: "explain", title: "Show how the query would run", click: explain }, "Plan"),
        r.stopButton, r.status)),
    r.element);
  return {
    element, runner: r,
    focus: () => e.input.focus(),
    empty: () => e.input.value.trim() === "",
    /** @param {Example} example */
    open({ sql, live }) {
      e.set(sql);
      void (live ? follow() : submit("", ""));
    },
  };
}
