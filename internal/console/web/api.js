// Talks to the server. The session's token is kept for this origin alone.

import { parseEvent } from "./result.js";

const tokenKey = "riffle.session";

/** An error that the server reported. */
export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/** @param {unknown} error @returns {Problem} */
export function problemOf(error) {
  if (error instanceof Refusal) return error.problem;
  return { code: "unreachable", message: "The connection to the server was lost.", hint: "Check that riffle serve is running, and try again." };
}

export const signedIn = () => localStorage.getItem(tokenKey) !== null;

/** A header holds bytes, and the server takes them as UTF-8. @param {string} secret */
const bearer = (secret) => ({ Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(secret))}` });

/** @param {Response} answer */
async function checked(answer) {
  if (!answer.ok) throw new Refusal((await answer.json()).error);
  return answer;
}

/** @param {string} path @param {RequestInit} [init] */
async function call(path, init = {}) {
  const answer = await fetch(path, { ...init, headers: bearer(localStorage.getItem(tokenKey) ?? "") });
  if (answer.status === 401) leave();
  return checked(answer);
}

function leave() {
  localStorage.removeItem(tokenKey);
  location.reload();
}

/** @param {string} secret the password, or the token of a link */
export async function signIn(secret) {
  const answer = await checked(await fetch("v1/session", { method: "POST", headers: bearer(secret) }));
  localStorage.setItem(tokenKey, (await answer.json()).token);
}

export const signOut = () => call("v1/session", { method: "DELETE" }).finally(leave);

/** @returns {Promise<Catalog>} */
export const catalog = async () => (await call("v1/catalog")).json();

/** @returns {Promise<Example[]>} */
export const examples = async () => (await fetch("examples.json")).json();

/**
 * Runs a script, and gives its events until take returns false. It makes way for
 * input and drawing, and the server waits meanwhile.
 * @param {string} sql
 * @param {AbortSignal | undefined} signal
 * @param {(event: ServerEvent) => boolean} take
 * @returns {Promise<boolean>} whether the script came to its end
 */
export async function run(sql, signal, take) {
  const answer = await call("v1/sql?format=events&watch=true", { method: "POST", body: sql, signal });
  const reader = /** @type {ReadableStream<BufferSource>} */ (answer.body).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", rested = performance.now(); ; ) {
    const { value } = await reader.read();
    if (value === undefined) throw new Error("cut short");
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      signal?.throwIfAborted();
      const event = parseEvent(line), more = take(event);
      if (event.event === "done" && event.error) throw new Refusal(event.error);
      if (event.event === "done") return true;
      if (!more) return reader.cancel().then(() => false);
      if (performance.now() - rested > 12 && !document.hidden) {
        await new Promise((resolve) => setTimeout(resolve));
        rested = performance.now();
      }
    }
  }
}

/**
 * Returns the rows of each result of a script, as objects.
 * @param {string} sql
 * @returns {Promise<Record<string, Cell>[][]>}
 */
export async function records(sql) {
  /** @type {Record<string, Cell>[][]} */
  const results = [];
  /** @type {Column[]} */
  let columns = [];
  await run(sql, undefined, (e) => {
    if (e.event === "result") results.push([]), ({ columns } = e);
    if (e.event === "rows") results.at(-1)?.push(...e.rows.map((row) => Object.fromEntries(columns.map((c, i) => [c.name, row[i]]))));
    return true;
  });
  return results;
}
