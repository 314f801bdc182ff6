// Calls to the SMO's API, and the loops that repeat them.
import { chosen } from "./route.js";

const READ_MS = 5000;
const WRITE_MS = 15_000; // The SMO waits 10 s for an xApp to try a setting.
const RETRY_MS = 1000;
const LONGEST_REST_MS = 2000;

/** No answer came, so a change may or may not have been made. */
export class Unanswered extends Error {}

/** The SMO answered with an error. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** A template tag that escapes each value as one part of a path. */
export const path = (texts, ...values) => String.raw(texts, ...values.map(encodeURIComponent));

export async function call(method, url, body, { headers = {}, signal } = {}) {
  const token = chosen("token");
  if (!token) throw new Problem(401, "this needs the SMO's token");
  let response, answer;
  try {
    response = await fetch(url, {
      method,
      headers: { Authorization: `Bearer ${encodeURIComponent(token)}`, "Content-Type": "application/json", ...headers },
      body: JSON.stringify(body),
      signal: signal ?? AbortSignal.timeout(method === "GET" ? READ_MS : WRITE_MS),
    });
    const isJson = response.headers.get("Content-Type")?.includes("json") && response.status !== 204;
    answer = await (isJson ? response.json() : response.text());
  } catch {
    throw new Unanswered("the SMO does not answer");
  }
  if (!response.ok) throw new Problem(response.status, answer.detail ?? answer);
  return answer;
}

/** In the query, a list repeats its key, and a null is left out. */
export function get(url, query = {}, options = {}) {
  const pairs = Object.entries(query).flatMap(([key, values]) => [values ?? []].flat().map((value) => [key, value]));
  return call("GET", pairs.length ? `${url}?${new URLSearchParams(pairs)}` : url, undefined, options);
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Repeats `work` while the page is visible. Each round is followed by a rest as long as itself, so that
 * nothing piles up and a busy SMO is asked less often.
 * The loop's `failure` is the error of its last round, if that had one, and `hurry` starts the next round early.
 */
export function repeat(periodMs, work) {
  const loop = { failure: null, hurry() {} };
  async function run() {
    for (;;) {
      const hurried = new Promise((resolve) => (loop.hurry = resolve));
      const startedAt = performance.now();
      try {
        if (!document.hidden) await work();
        loop.failure = null;
      } catch (error) {
        loop.failure = error;
        if (!(error instanceof Problem || error instanceof Unanswered)) reportError(error);
      }
      const tookMs = performance.now() - startedAt;
      const restMs = loop.failure ? RETRY_MS : Math.max(periodMs - tookMs, Math.min(tookMs, LONGEST_REST_MS));
      await Promise.race([sleep(restMs), hurried]);
    }
  }
  run();
  return loop;
}
