// Runs one script at a time, and shows its state and its output.

import { problemOf, run } from "./api.js";
import { h, put } from "./dom.js";
import { output, problemBox } from "./output.js";
import { maxRows } from "./result.js";
import { duration, number, rows } from "./text.js";

export function runner() {
  const status = h("span", { class: "status", role: "status" });
  const stopButton = h("button", { type: "button", id: "stop", hidden: true, click: () => stop() }, "Stop", h("kbd", {}, "Esc"));
  const problem = h("div"), element = h("div");
  /** @type {AbortController | undefined} */
  let running;
  let redraw = () => {};

  /** @param {"running" | "live" | "done" | "stopped" | "failed"} state @param {string} text */
  function tell(state, text) {
    status.dataset.state = state;
    put(status, text);
    stopButton.hidden = state !== "running" && state !== "live";
  }

  function stop() {
    if (running) tell("stopped", "Stopped");
    running?.abort();
    running = undefined;
  }

  /** @param {Problem} why */
  function refuse(why) {
    stop();
    tell("failed", "Failed");
    put(problem, problemBox(why));
  }

  /**
   * @param {string} sql
   * @returns {Promise<Problem | undefined>} why it failed
   */
  async function start(sql) {
    stop();
    const mine = (running = new AbortController()), out = output(), began = performance.now();
    let read = "";
    ({ redraw } = out);
    put(problem);
    put(element, out.element);
    tell("running", "Running");
    try {
      const whole = await run(sql, mine.signal, (e) => {
        if (e.event === "result" && e.live) tell("live", "Live");
        if (e.event === "done" && e.stats.rows_in > 1) read = `, from ${rows(e.stats.rows_in)}`;
        return out.take(e);
      });
      if (whole) tell("done", `Done in ${duration((performance.now() - began) / 1000)}${read}`);
      else tell("stopped", `Stopped at ${number(maxRows)} rows, the most that a page holds`);
    } catch (error) {
      if (mine.signal.aborted) return;
      refuse(problemOf(error));
      return problemOf(error);
    } finally {
      if (running === mine) running = undefined;
    }
  }
  return { status, stopButton, problem, element, start, stop, refuse, redraw: () => redraw() };
}
