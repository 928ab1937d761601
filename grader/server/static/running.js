// Runs one cell in the student's interpreter on the server, and shows its output as it comes.

import { ask, element, workspace } from "./requests.js";
import { files, textsOf } from "./saving.js";

const RUNNING_MS = 300, WAITING_MS = 1000, MAX_FAILED_POLLS = 30;
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Runner {
  #id = null;
  #running = null;

  /** `request` gives the cell, and the cells above it. */
  constructor(request) {
    this.request = request;
    this.button = element("button", { onclick: () => (this.#running ? this.stop() : this.run()) }, "Run");
    this.status = element("small", { role: "status" });
    // The earlier cell has no Stop of its own if its page has been reloaded or closed.
    this.stopEarlier = element("button", { onclick: () => ask(`${workspace.lesson}/runs/${this.#id}?earlier=1`, {}) }, "Stop the earlier cell");
    this.output = element("div", { className: "output" });
  }

  /** Resolves to whether the cell ran to its end. */
  run() {
    return (this.#running ??= this.#run().finally(() => {
      this.#running = this.#id = null;
      this.button.textContent = "Run";
      this.stopEarlier.remove();
    }));
  }

  async stop() {
    this.isStopping = true;
    if (this.#id) await ask(`${workspace.lesson}/runs/${this.#id}`, {});
  }

  async #run() {
    const shown = element("div");
    [this.isStopping, this.button.textContent, this.status.textContent] = [false, "Stop", "Running…"];
    this.output.replaceChildren(shown);
    const modules = textsOf(files().filter(({ name }) => name.endsWith(".py")));
    let answer = await ask(`${workspace.lesson}/run`, { ...this.request(), files: modules }), start = 0;
    this.#id = answer.id;
    if (this.isStopping) this.stop();
    if (answer.notice) shown.before(element("p", { className: "notice" }, answer.notice));
    while (!answer.error) {
      show(shown, start, answer.outputs);
      if (answer.has_ended) break;
      if (!answer.is_behind_own) this.stopEarlier.remove();
      else if (!this.stopEarlier.isConnected) this.status.after(this.stopEarlier);
      const status = answer.waiting || "Running…";
      if (this.status.textContent !== status) this.status.textContent = status;
      start = answer.start;
      answer = await this.#poll(start, answer.waiting ? WAITING_MS : RUNNING_MS);
    }
    const failure = answer.error ?? answer.failure;
    if (failure) this.output.append(element("pre", { className: "error", tabIndex: 0 }, failure));
    this.status.textContent = failure ? "It did not finish." : shown.children.length ? "Finished." : "It ran, and printed nothing.";
    return !failure;
  }

  /** The cell goes on through a short outage. */
  async #poll(start, milliseconds) {
    for (let failed = 0; ; failed++) {
      await sleep(failed ? WAITING_MS : milliseconds);
      const answer = await ask(`${workspace.lesson}/runs/${this.#id}?start=${start}`);
      if (![0, 429, 502, 503].includes(answer.status) || failed === MAX_FAILED_POLLS) return answer;
      this.status.textContent = `${answer.error} Trying again…`;
    }
  }
}

/** Printing that goes on keeps its element, so that it follows its last line unless the reader has scrolled up. */
function show(container, start, outputs) {
  outputs.forEach((html, offset) => {
    const old = container.children[start + offset], fresh = element("div", { innerHTML: html });
    const [before, after] = [old, fresh].map((each) => each?.querySelector(":scope > pre"));
    if (before && after) {
      const isAtEnd = before.scrollTop + before.clientHeight >= before.scrollHeight - 4;
      if (before.textContent !== after.textContent) before.textContent = after.textContent;
      if (isAtEnd) before.scrollTop = before.scrollHeight;
    } else if (old) old.replaceWith(fresh);
    else container.append(fresh);
  });
}
