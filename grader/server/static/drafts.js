// Drafts save themselves. Until the server has a text, it is also kept in this browser.

import { ask, workspace } from "./requests.js";

const PAUSE_MS = 700, LONGEST_MS = 4000, RETRY_MS = 3000;
const TAB = Math.random().toString(36).slice(2);
export const drafts = new Map();
export const changes = new EventTarget();

/** A browser may refuse storage. The draft then still goes to the server, and leaving the page asks first. */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export class Draft {
  problem = null; // the last failed answer
  rival = null; // the server's text, if another tab saved first

  constructor({ name, text, revision, start }) {
    Object.assign(this, { name, text, revision, start, sent: text, prefix: `attnlab ${workspace.store} ${name} ` });
    drafts.set(name, this);
    this.recovered = this.#recover();
  }

  get isSaved() {
    return this.text === this.sent;
  }

  /** Takes up what closed or offline tabs could not send. Each reaches the server, if only as an earlier version. */
  async #recover() {
    const keys = stored((storage) => Object.keys(storage).filter((key) => key.startsWith(this.prefix))) ?? [];
    const left = keys.map((key) => ({ key, ...JSON.parse(localStorage[key]) })).sort((a, b) => b.at - a.at);
    const [latest, ...older] = left;
    if (!latest) return;
    if (latest.text !== this.text) [this.text, this.revision] = [latest.text, latest.base];
    this.#keep();
    localStorage.removeItem(latest.key);
    await this.save();
    for (const { key, text } of older) {
      const { status } = await ask(workspace.drafts_url, { name: this.name, text, base: -1 });
      if (status === 200 || status === 409) localStorage.removeItem(key);
    }
  }

  #keep() {
    const { text, revision: base } = this, key = this.prefix + TAB;
    stored((storage) => (this.isSaved ? storage.removeItem(key) : storage.setItem(key, JSON.stringify({ text, base, at: Date.now() }))));
    changes.dispatchEvent(new Event("change"));
  }

  edit(text) {
    this.text = text;
    this.#keep();
    this.since ??= Date.now();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(), Math.min(PAUSE_MS, this.since + LONGEST_MS - Date.now()));
  }

  /** One at a time, so that each is made from the revision before it. */
  save(options = {}) {
    this.since = null;
    return (this.saving = (this.saving ?? Promise.resolve()).then(() => this.#send(options)));
  }

  async #send({ keepOld = false, force = false }) {
    if ((this.isSaved && !force) || this.rival) return;
    const text = this.text;
    const answer = await ask(workspace.drafts_url, { name: this.name, text, base: this.revision, keep_old: keepOld });
    this.problem = answer.error ? answer : null;
    if (answer.status === 200) [this.sent, this.revision] = [text, answer.revision];
    else if (answer.status === 409) this.rival = answer;
    else if (![400, 413].includes(answer.status)) this.timer = setTimeout(() => this.save({ keepOld }), RETRY_MS);
    this.#keep();
  }

  /** Ends a conflict. The other text stays among the earlier versions. */
  async settle(keepMine) {
    const { text, revision } = this.rival;
    if (!keepMine) await ask(workspace.drafts_url, { name: this.name, text: this.text, base: -1 });
    [this.rival, this.sent, this.revision] = [null, text, revision];
    if (keepMine) return this.save({ keepOld: true });
    this.text = text;
    this.onReplaced?.(text);
    this.#keep();
  }
}

addEventListener("online", () => drafts.forEach((draft) => draft.save()));
addEventListener("visibilitychange", () => drafts.forEach((draft) => draft.save()));
addEventListener("beforeunload", (event) => {
  const atRisk = (draft) => !draft.isSaved && !stored((storage) => storage.getItem(draft.prefix + TAB));
  if ([...drafts.values()].some(atRisk)) event.preventDefault();
});
