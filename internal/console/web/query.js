// The page on which SQL is written and run.

import { h } from "./dom.js";
import { editor } from "./editor.js";
import { runner } from "./runner.js";

const draftKey = "riffle.draft";

/** @param {() => Catalog} catalog @param {() => void} finished is told when the catalog may have changed */
export function queryPage(catalog, finished) {
  const r = runner();
  const e = editor(catalog, (live) => void (live ? follow() : submit("", "")), () => sessionStorage.setItem(draftKey, e.input.value));
  e.set(sessionStorage.getItem(draftKey) ?? "");

  /** Runs the editor's text between two pieces of ASCII. @param {string} before @param {string} after */
  async function submit(before, after) {
    const text = e.input.value;
    const at = (await r.start(before + (before ? text.replace(/[;\s]+$/, "") : text) + after))?.position;
    if (at && e.input.value === text) e.mark(at.start - before.length, at.end - before.length);
    finished();
  }

  const follow = () => (/^(\s|--.*)*subscribe\b/i.test(e.input.value) ? submit("", "") : submit("SUBSCRIBE (", "\n)"));
  const element = h("div", { class: "page" },
    h("h1", { class: "unseen" }, "Query"),
    h("section", { class: "card compose" }, e.element, r.problem,
      h("div", { class: "toolbar" },
        h("button", { type: "button", id: "run", class: "primary", click: () => submit("", "") }, "Run", h("kbd", {}, "Ctrl ↵")),
        h("button", { type: "button", id: "follow", title: "Keep the result up to date (Ctrl+Shift+Enter)", click: follow }, "Run live"),
        h("button", { type: "button", id: "explain", title: "Show how the query would run", click: () => submit("EXPLAIN ", "") }, "Plan"),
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
