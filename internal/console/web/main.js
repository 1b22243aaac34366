// The console: signing in, the list of objects, and the way between pages.

import * as api from "./api.js";
import { h, put } from "./dom.js";
import { monitorPage, objectLink, objectPage, watcher } from "./monitor.js";
import { problemBox } from "./output.js";
import { queryPage } from "./query.js";

const themeKey = "riffle.theme";
const root = document.documentElement, dark = matchMedia("(prefers-color-scheme: dark)");
const brand = () => h("a", { class: "brand", href: "#/" }, h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), "riffle");

/** @param {Problem} [problem] */
function signInPage(problem) {
  const password = h("input", { id: "password", type: "password", autocomplete: "current-password", required: true });
  const submit = (/** @type {Event} */ e) => (e.preventDefault(), api.signIn(password.value).then(start, (error) => signInPage(api.problemOf(error))));
  put(document.body, h("main", { class: "gate" }, h("form", { class: "card", submit },
    brand(), h("input", { autocomplete: "username", value: "riffle", hidden: true }), h("label", {}, "Password", password), problem && problemBox(problem), h("button", { class: "primary" }, "Sign in"),
    h("p", { class: "note" }, "It is RIFFLE_PASSWORD, or else in the file named password in the server’s data folder."))));
  password.focus();
}

async function start() {
  let [catalog, examples] = await Promise.all([api.catalog(), api.examples()]);
  const main = h("main", { id: "main", tabindex: -1 }), side = h("nav", { id: "side", "aria-label": "Examples and objects" });
  const lost = h("p", { class: "lost", role: "alert", hidden: true }, "The server does not answer. Trying again…");
  const query = queryPage(() => catalog, () => void refresh());
  const status = watcher(() => catalog, () => void refresh(), (ok) => (lost.hidden = ok));
  /** @type {{element: HTMLElement, runner?: typeof query.runner, update?: () => void}} */
  let page = query;

  /** @param {Example} example */
  function open(example) {
    location.hash = "#/";
    showSide(false);
    query.open(example);
  }

  async function refresh() {
    const next = await api.catalog().catch(() => catalog);
    if (JSON.stringify(next.objects) === JSON.stringify(catalog.objects)) return;
    catalog = next;
    drawSide();
  }

  function drawSide() {
    const group = (/** @type {string} */ title, /** @type {HTMLElement[]} */ items) =>
      items.length > 0 && h("section", {}, h("h2", {}, title), h("ul", {}, ...items.map((item) => h("li", {}, item))));
    const kinds = { Streams: "stream", Tables: "table", Views: "view", Cubes: "cube", Sinks: "sink" };
    put(side,
      group("Examples", examples.map((e) => h("button", { type: "button", class: "example", click: () => open(e) }, e.title))),
      ...Object.entries(kinds).map(([title, kind]) => group(title, catalog.objects.filter((o) => !o.system && o.kind.endsWith(kind)).map((o) => objectLink(o.name)))));
    markCurrent();
  }

  function markCurrent() {
    for (const a of document.querySelectorAll("nav a")) a.ariaCurrent = a.getAttribute("href") === (location.hash || "#/") ? "page" : null;
  }

  function route() {
    if (location.hash.startsWith("#signin=")) return location.reload();
    const [, kind, name] = location.hash.split("/");
    if (page !== query) page.runner?.stop();
    page = kind === "status" ? monitorPage(status) : kind === "object" ? objectPage(decodeURIComponent(name ?? ""), catalog, status, open) : query;
    status.listen(page.update);
    put(main, page.element);
    page.runner?.redraw();
    showSide(false);
    markCurrent();
    main.focus({ preventScroll: true });
  }

  /** @param {boolean} shown */
  function showSide(shown) {
    menu.ariaExpanded = String(shown);
    side.classList.toggle("open", shown);
  }

  function flipTheme() {
    root.dataset.theme = (root.dataset.theme ?? (dark.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
    localStorage.setItem(themeKey, root.dataset.theme);
    page.runner?.redraw();
  }

  /** @type {HTMLButtonElement} */
  const menu = h("button", { type: "button", id: "menu", class: "quiet", "aria-controls": "side", "aria-label": "Examples and objects", click: () => showSide(menu.ariaExpanded !== "true") }, "☰");
  put(document.body,
    h("button", { type: "button", class: "skip", click: () => (page === query ? query.focus() : main.focus()) }, "Skip to the page"),
    h("header", { class: "top" }, menu, brand(),
      h("nav", { "aria-label": "Pages" }, h("a", { href: "#/" }, "Query"), h("a", { href: "#/status" }, "Status")),
      h("button", { type: "button", id: "theme", class: "quiet", "aria-label": "Switch between light and dark", title: "Light or dark", click: flipTheme }, "◐"),
      h("button", { type: "button", id: "leave", class: "quiet", click: api.signOut }, "Sign out")),
    lost, h("div", { class: "columns" }, side, main));
  addEventListener("hashchange", route);
  addEventListener("keydown", (e) => e.key === "Escape" && page.runner?.stop());
  dark.addEventListener("change", () => page.runner?.redraw());
  drawSide();
  route();
  if (page === query && query.empty()) query.open(examples[0]);
}

/** The token of a link leaves the address bar and the history before it is used. */
async function enter() {
  const theme = localStorage.getItem(themeKey), link = location.hash.match(/^#signin=(\w+)/);
  if (theme) root.dataset.theme = theme;
  if (link) {
    history.replaceState(null, "", location.pathname);
    await api.signIn(link[1]).catch(() => {});
  }
  if (api.signedIn()) return start();
  signInPage(link ? { code: "expired", message: "That link has been used, or has expired." } : undefined);
}

enter().catch((error) => signInPage(api.problemOf(error)));
