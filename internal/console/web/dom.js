// Builds the page. Strings become text nodes, so data is never read as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes a function listens for the event of its name; --name is a style property
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) /** @type {Element & ElementCSSInlineStyle} */ (/** @type {Element} */ (element)).style.setProperty(name, String(value));
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  return put(element, ...children);
}

/**
 * Replaces the children of an element.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function put(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Returns a function that asks for a draw. Draws take at most a fifth of the time, and
 * none happens while the page is hidden.
 * @param {() => void} draw
 */
export function paced(draw) {
  let waiting = false, next = 0;
  const frame = () => {
    const start = performance.now();
    waiting = false;
    draw();
    next = start + Math.max(100, 5 * (performance.now() - start));
  };
  return () => {
    if (!waiting) setTimeout(() => requestAnimationFrame(frame), next - performance.now());
    waiting = true;
  };
}

/**
 * Returns a row of buttons of which one is pressed.
 * @param {string} label
 * @param {string[]} names
 * @param {(name: string) => void} choose
 */
export function choices(label, names, choose) {
  /** @type {HTMLButtonElement[]} */
  const buttons = names.map((name) => h("button", { type: "button", click: () => (press(name), choose(name)) }, name));
  const press = (/** @type {string} */ name) => buttons.forEach((b, i) => b.setAttribute("aria-pressed", String(names[i] === name)));
  return { element: h("div", { class: "choices", role: "group", "aria-label": label }, ...buttons), press };
}
