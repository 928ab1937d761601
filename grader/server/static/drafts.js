// The state of a student's files in one tab. Nothing here touches the page, so tests can drive several tabs at once.
//
// A draft is in one of three states:
//   saved      The server has its text. A newer text from elsewhere simply replaces it.
//   unsent     It has been edited here. It becomes saved when the server takes it, or torn if another edit came first.
//   torn       Two texts were made from the same revision. The student chooses, and the other becomes an earlier version.
//
// A text that is replaced in one go is first put on the draft's shelf, from which it goes to the earlier versions.
// Until the server has them, the text and the shelf are also kept in the browser, where any other tab can take them up.

const REPLACED = "before it was replaced", DELETED = "before it was deleted", ELSEWHERE = "from another tab or device";
const HOPELESS = [400, 413]; // Sending the same again would not help.

export class Draft {
  rival = null; // while it is torn, the server's text and revision
  shelf = [];
  editedAt = 0;
  problem = null; // the last failed answer
  unanswered = []; // texts that were sent with no reply, and so may be on the server

  /** A text of null is a file that has been deleted. */
  constructor({ name, text, revision, start = null }) {
    Object.assign(this, { name, text, revision, start, savedText: text });
  }

  get state() {
    if (this.rival) return "torn";
    return this.text === this.savedText && !this.unanswered.length ? "saved" : "unsent";
  }

  get isSafe() {
    return this.state === "saved" && !this.shelf.length;
  }

  shelve(text, why) {
    if (text && text !== this.start && text !== this.shelf.at(-1)?.text) this.shelf.push({ text, why });
  }

  /** Takes in what the server has, and says whether that changed the text. */
  hear({ text, revision }) {
    text ??= this.start;
    if (revision <= (this.rival?.revision ?? this.revision)) return false;
    const before = this.text;
    if (this.state === "saved") this.text = text;
    if (text === this.text || text === this.savedText || this.unanswered.includes(text)) {
      Object.assign(this, { savedText: text, revision, rival: null, unanswered: [] });
    } else this.rival = { text, revision };
    return this.text !== before;
  }
}

/** It sends "change" after every change of state, and "replaced" when a text changes by anything but typing. */
export class Drafts extends EventTarget {
  setAside = new Set(); // the drafts for which another tab had a different unsent text, until the student has been told
  #drafts = new Map();
  #queue = Promise.resolve();
  #tab = Math.random().toString(36).slice(2);

  /** `server` has save(body), keep(body) and state(), none of which throws. `stores` name this student's part of `storage`. */
  constructor(server, storage, stores, listed) {
    super();
    Object.assign(this, { server, storage, prefixes: stores.map((store) => `attnlab ${store} `) });
    this.#hear(listed);
    this.#takeUpOtherTabs();
  }

  get = (name) => this.#drafts.get(name);
  all = () => [...this.#drafts.values()];

  /** Whether closing the tab now would lose something, because the browser refuses to store it. */
  isAtRisk = () => this.all().some((draft) => !draft.isSafe && !this.#stored((storage) => storage.getItem(this.#key(draft))));

  edit(draft, text) {
    Object.assign(draft, { text, editedAt: Date.now() });
    this.#changed(draft);
  }

  /** Restores, opens, creates or, with null, deletes a file. */
  replace(name, text) {
    const draft = this.#named(name);
    if (text !== draft.text) draft.shelve(draft.text, text === null ? DELETED : REPLACED);
    Object.assign(draft, { text, editedAt: Date.now() });
    this.#changed(draft, true);
    return draft;
  }

  /** Ends a conflict. */
  settle(draft, keepsMine) {
    if (!draft.rival) return;
    const { text, revision } = draft.rival;
    draft.shelve(keepsMine ? text : draft.text, keepsMine ? ELSEWHERE : REPLACED);
    Object.assign(draft, { text: keepsMine ? draft.text : text, savedText: text, revision, rival: null, unanswered: [] });
    this.#changed(draft, !keepsMine);
  }

  /** Sends whatever the server lacks. Resolves to whether trying again later could help. */
  flush = () => this.#inTurn(() => this.#flush());

  /** Also fetches what has changed elsewhere. Resolves to the server's answer. */
  sync = () =>
    this.#inTurn(async () => {
      this.#takeUpOtherTabs();
      await this.#flush();
      const answer = await this.server.state();
      if (!answer.error) this.#hear(answer.drafts);
      return answer;
    });

  /** One request at a time, so that each text is made from the revision before it. */
  #inTurn(step) {
    return (this.#queue = this.#queue.then(step, step));
  }

  async #flush() {
    for (const draft of this.all().filter((each) => !each.isSafe)) {
      draft.problem = null;
      await this.#sendShelf(draft);
      for (let tries = 0; tries < 2 && draft.state === "unsent" && !this.#mayRetry(draft); tries++) await this.#sendText(draft);
      this.#changed(draft);
    }
    return this.all().some((draft) => this.#mayRetry(draft) || (draft.state === "unsent" && !draft.problem));
  }

  #mayRetry = (draft) => !draft.isSafe && Boolean(draft.problem) && !HOPELESS.includes(draft.problem.status);

  async #sendShelf(draft) {
    for (const item of [...draft.shelf]) {
      const answer = await this.server.keep({ name: draft.name, ...item });
      if (answer.error) draft.problem = answer;
      else draft.shelf.splice(draft.shelf.indexOf(item), 1);
      if (this.#mayRetry(draft)) return;
    }
  }

  async #sendText(draft) {
    const text = draft.text, answer = await this.server.save({ name: draft.name, text, base: draft.revision });
    if (answer.status === 200) Object.assign(draft, { savedText: text, revision: answer.revision, unanswered: [] });
    else if (answer.status !== 409) {
      draft.problem = answer;
      if (!HOPELESS.includes(answer.status)) draft.unanswered = [...new Set([...draft.unanswered, text])].slice(-20);
    } else {
      draft.revision = Math.min(draft.revision, answer.revision - 1); // A restored backup may have an older one.
      if (draft.hear(answer)) this.#changed(draft, true);
    }
  }

  #named(name) {
    if (!this.#drafts.has(name)) this.#drafts.set(name, new Draft({ name, text: null, revision: 0 }));
    return this.#drafts.get(name);
  }

  #hear(listed) {
    for (const each of listed) {
      const isNew = !this.#drafts.has(each.name);
      if (isNew) this.#drafts.set(each.name, new Draft(each));
      const draft = this.#drafts.get(each.name);
      this.#changed(draft, isNew || draft.hear(each));
    }
  }

  /** Takes over what other tabs could not send, whether they were closed or are offline. The latest text wins. */
  #takeUpOtherTabs() {
    const entries = (this.#stored(Object.keys) ?? []).flatMap((key) => {
      const prefix = this.prefixes.find((each) => key.startsWith(each));
      const entry = prefix && !key.endsWith(` ${this.#tab}`) && this.#stored((storage) => JSON.parse(storage.getItem(key)));
      return entry ? [{ ...entry, key, name: key.slice(prefix.length, key.lastIndexOf(" ")) }] : [];
    });
    for (const { key, name, text, base, at, shelf = [], unanswered = [] } of entries.sort((a, b) => b.at - a.at)) {
      const draft = this.#named(name), before = draft.text;
      draft.shelf.push(...shelf);
      if (text !== undefined && draft.state === "saved") Object.assign(draft, { text, revision: base, savedText: undefined, unanswered, editedAt: at });
      else if (text && text !== draft.text) draft.shelve(text, ELSEWHERE), this.setAside.add(draft);
      if (this.#changed(draft, draft.text !== before)) this.#stored((storage) => storage.removeItem(key));
    }
  }

  #key = (draft) => `${this.prefixes[0]}${draft.name} ${this.#tab}`;

  /** A browser may refuse storage. Drafts then still go to the server, and leaving the page asks first. */
  #stored(use) {
    try {
      return use(this.storage());
    } catch {
      return null;
    }
  }

  /** Returns whether the browser has stored the draft's state. */
  #changed(draft, isReplaced = false) {
    const { revision: base, shelf, unanswered } = draft, text = draft.state === "saved" ? undefined : draft.text;
    const isStored = this.#stored((storage) => {
      if (draft.isSafe) storage.removeItem(this.#key(draft));
      else storage.setItem(this.#key(draft), JSON.stringify({ text, base, shelf, unanswered: unanswered.slice(-2), at: draft.editedAt }));
      return true;
    });
    if (isReplaced) this.dispatchEvent(new CustomEvent("replaced", { detail: draft }));
    this.dispatchEvent(new Event("change"));
    return isStored;
  }
}
