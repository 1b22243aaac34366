// The page that riffle run -o report.html writes.

import { h } from "./dom.js";
import { output } from "./output.js";
import { parseEvent } from "./result.js";

const out = output();
document.querySelector("main")?.append(out.element);
for (const line of (document.getElementById("events")?.textContent ?? "").split("\n")) {
  if (line.trim() && !out.take(parseEvent(line))) {
    out.element.append(h("p", { class: "note" }, "There are more rows than a page can hold."));
    break;
  }
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", out.redraw);
