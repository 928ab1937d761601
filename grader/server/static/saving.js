// Connects the page's drafts to the server, the browser's storage and the clock, and says how saving is going.

import { Drafts } from "./drafts.js";
import { $, ask, element, workspace } from "./requests.js";

const PAUSE_MS = 700, LONGEST_MS = 4000, RETRY_MS = 3000, PATIENCE_MS = 30_000, SYNC_SECONDS = 120;
const server = {
  save: (body) => ask(workspace.drafts_url, body, PATIENCE_MS),
  keep: (body) => ask(`${workspace.drafts_url}/keep`, body, PATIENCE_MS),
  state: () => ask(`${workspace.lesson}/state`, undefined, PATIENCE_MS),
};
export const drafts = new Drafts(server, () => localStorage, workspace.stores, workspace.state.drafts);
let saveTimer, syncTimer, unsentSince = null;

export const isLab = ({ name }) => name.startsWith("lab:");
const labsHere = [...document.querySelectorAll("[data-draft]")].map((lab) => lab.dataset.draft);
const labsInLesson = [...document.querySelectorAll("article [data-draft]")].map((lab) => lab.dataset.draft);
/** What a student calls one of this page's drafts. */
export const labelOf = (draft) => (!isLab(draft) ? draft.name : labsInLesson.includes(draft.name) ? `lab ${labsInLesson.indexOf(draft.name) + 1}` : "your lines");
/** A file that the student added. In a project those lie in its folder. */
export const isHelper = ({ name }) =>
  workspace.folder ? name.startsWith(workspace.folder) && !workspace.own.includes(name) : /^\w+\.py$/.test(name) && !workspace.reserved.includes(name);
/** This lesson's own files, and the student's helpers. */
export const files = () => drafts.all().filter((draft) => draft.text !== null && (workspace.own.includes(draft.name) || isHelper(draft)));
export const textsOf = (chosen) => Object.fromEntries(chosen.map((draft) => [draft.name, draft.text]));

export async function save() {
  clearTimeout(saveTimer);
  unsentSince = null;
  if (await drafts.flush()) saveLater(RETRY_MS);
}

function saveLater(milliseconds) {
  clearTimeout(saveTimer);
  saveTimer = setTimeout(save, milliseconds);
}

export function edit(draft, text) {
  drafts.edit(draft, text);
  unsentSince ??= Date.now();
  saveLater(Math.min(PAUSE_MS, unsentSince + LONGEST_MS - Date.now()));
}

export function replace(name, text) {
  const draft = drafts.replace(name, text);
  save();
  return draft;
}

/** Catches up with other tabs, the receipts and the dates. */
export async function sync() {
  const answer = await drafts.sync();
  if (!answer.error) {
    workspace.state = answer;
    drafts.dispatchEvent(new Event("synced"));
  }
  if (drafts.all().some((draft) => !draft.isSafe)) saveLater(RETRY_MS);
  syncWhenTermsChange(answer.error ? 30 : answer.changes_in);
  return answer;
}

/** Staff may also move a date while the page is open. A hidden page catches up when it is shown. */
function syncWhenTermsChange(seconds) {
  clearTimeout(syncTimer);
  syncTimer = setTimeout(() => document.hidden || sync(), 1000 * Math.min(seconds ?? Infinity, SYNC_SECONDS) + 200);
}

/** Another lesson's lab cannot be seen from here, so its conflict waits for its own page. */
const isElsewhere = (draft) => isLab(draft) && !labsHere.includes(draft.name);

function showSaving() {
  const all = drafts.all(), torn = all.find((draft) => draft.rival && !isElsewhere(draft));
  const problem = all.find((draft) => draft.problem && !draft.isSafe)?.problem, isAtRisk = Boolean(problem || torn) && drafts.isAtRisk();
  const kept = isAtRisk ? "NOT saved" : "Kept in this browser";
  $("saved").textContent = all.every((draft) => draft.isSafe || (draft.rival && isElsewhere(draft))) ? "Saved" : problem || torn ? kept : "Saving…";
  const twice = [...drafts.setAside].find((draft) => !isElsewhere(draft));
  const state = `${torn?.name} ${problem?.error} ${isAtRisk} ${twice?.name}`;
  if ($("trouble").dataset.state === state) return;
  $("trouble").dataset.state = state;
  const say = (...parts) => $("trouble").replaceChildren(element("p", { className: "notice error" }, ...parts));
  if (torn) {
    const choice = (label, keepsMine) => element("button", { onclick: () => (drafts.settle(torn, keepsMine), save()) }, label);
    say(`You ${torn.rival.text === null ? "deleted" : "also changed"} ${labelOf(torn)} in another tab or on another device. The text that you do not choose is kept among its earlier versions. `, choice("Keep mine", true), " ", choice("Take the other", false));
  } else if (problem) {
    const signIn = problem.status === 401 ? [" ", element("a", { href: "/sign-in", target: "_blank" }, "Sign in")] : [];
    const where = isAtRisk ? "This browser cannot store your work either, so keep this tab open, or copy it." : "Your work is kept in this browser.";
    say(`${problem.error} ${where}${[400, 413].includes(problem.status) ? "" : " It is saved as soon as it can be."}`, ...signIn);
  } else if (twice) {
    const close = element("button", { onclick: () => (drafts.setAside.delete(twice), showSaving()) }, "Close");
    say(`Two tabs had changed ${labelOf(twice)} without being able to save. The other tab's text is among its earlier versions. `, close);
  } else $("trouble").replaceChildren();
}

drafts.addEventListener("change", showSaving);
addEventListener("online", sync);
addEventListener("focus", sync);
addEventListener("pageshow", (event) => event.persisted && sync());
addEventListener("visibilitychange", () => (document.hidden ? save() : sync()));
addEventListener("beforeunload", (event) => drafts.isAtRisk() && event.preventDefault());
addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  save();
});
showSaving();
sync(); // The page before this one may have finished a save while this one was on its way.
