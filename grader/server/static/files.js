// The editor's tabs, and all that changes a whole file: opening, adding, renaming, deleting and restoring.

import { makeEditor, sessionFor } from "./editors.js";
import { $, ask, element, say, workspace } from "./requests.js";
import { drafts, files, isHelper, replace } from "./saving.js";
import { setUpVersions, versionsOf } from "./versions.js";

const HELPER_NAME = /^[A-Za-z_]\w{0,90}\.py$/, MAX_OPENED_BYTES = 2 ** 20 - 2 ** 16;
const PROJECT_PATH = /^(?=.{1,200}$)\w[\w.-]*(\/\w[\w. +-]*)+$/;
const isNotebook = (name) => name.endsWith(".ipynb") && !workspace.folder;
const sessions = new Map();
let editor, current, listVersions;

export function sessionOf(draft) {
  if (!sessions.has(draft)) sessions.set(draft, sessionFor(draft));
  return sessions.get(draft);
}

/** A notebook's cells are in the lesson, so the editor then has only helpers. */
export function show(draft, line) {
  current = draft;
  $("editor").hidden = isNotebook(draft.name);
  if (!$("editor").hidden) editor.setSession(sessionOf(draft));
  drawTabs();
  listVersions();
  if (line) editor.gotoLine(line), editor.focus(), $("editor").scrollIntoView({ block: "nearest" });
  return editor;
}

const inFolder = (name) => (name.startsWith(workspace.folder) ? name.slice(workspace.folder.length) : name);
const tabOf = (draft, label) => element("button", { ariaPressed: draft === current, title: inFolder(draft.name), onclick: () => show(draft) }, label);

/** A project's files, as nested lists. Each entry is the rest of a path, and its draft. */
function treeOf(entries) {
  const tops = [...new Set(entries.map(([path]) => path[0]))].sort();
  const itemOf = (top) => {
    const inside = entries.filter(([path]) => path[0] === top), below = inside.filter(([path]) => path.length > 1);
    const folder = below.length ? [`${top}/`, treeOf(below.map(([path, draft]) => [path.slice(1), draft]))] : [];
    return element("li", {}, ...inside.filter(([path]) => path.length === 1).map(([, draft]) => tabOf(draft, top)), ...folder);
  };
  return element("ul", {}, ...tops.map(itemOf));
}

function drawTabs() {
  if (current.text === null) return show(drafts.get(workspace.own[0]));
  const deleted = drafts.all().filter((draft) => isHelper(draft) && draft.text === null);
  const state = [current, ...files(), {}, ...deleted].map((draft) => draft.name).join("/");
  if ($("files").dataset.state === state) return;
  $("files").dataset.state = state;
  const hadFocus = $("files").contains(document.activeElement);
  $("files").replaceChildren(...(workspace.folder ? [treeOf(files().map((draft) => [inFolder(draft.name).split("/"), draft]))] : files().map((draft) => tabOf(draft, draft.name))));
  if (hadFocus) $("files").querySelector("[aria-pressed=true]").focus();
  $("helper").hidden = !isHelper(current);
  $("helper").elements.name.value = $("helper-name").textContent = inFolder(current.name);
  $("deleted").replaceChildren(...deleted.map((draft) => element("button", { onclick: () => undelete(draft) }, `Bring back ${draft.name}`)));
}

async function undelete(draft) {
  const { error, listed } = await versionsOf(draft);
  if (error && !listed.length) say(`${draft.name} cannot be brought back just now. ${error}`, true);
  else if (draft.text === null) show(replace(draft.name, listed[0]?.text ?? "")), say(`${draft.name} is back.`);
}

/** Returns why a helper cannot have this name, if it cannot. */
function objectionTo(name) {
  if (workspace.folder) {
    if (workspace.reserved.includes(name)) return `${inFolder(name)} is one of the course's own files, which you cannot change.`;
    return PROJECT_PATH.test(name) ? "" : `${inFolder(name)} cannot be a file's path here. Write it like folder/helpers.py.`;
  }
  if (workspace.reserved.includes(name) && !workspace.own.includes(name)) return `${name} belongs to another lesson. Open it there.`;
  return HELPER_NAME.test(name) ? "" : `${name} cannot be opened here. Name a helper like helpers.py, or hand the file in under Files.`;
}

function addHelper(name, text) {
  const objection = objectionTo(name) || (drafts.get(name)?.text != null && `You have a file named ${name} already.`);
  if (objection) say(objection, true);
  else show(replace(name, text), 1), say(`${name} is added.`);
  return !objection;
}

function renameOrDelete(event) {
  event.preventDefault();
  const old = current, name = workspace.folder + event.target.elements.name.value.trim();
  if (event.submitter?.value === "delete") say(`${old.name} is deleted. You can bring it back, under Files.`);
  else if (name !== old.name && addHelper(name, old.text)) say(`${old.name} is now ${name}. Change the lines that import it.`);
  else return;
  replace(old.name, null);
}

/** A browser renames a second download, as in "week_1 (1).py". No other change of name is taken to be the same file. */
function nameFor(file) {
  const name = file.name.replace(/ ?\(\d+\)(?=\.\w+$)/, "");
  if (!workspace.folder || name === workspace.sheet) return name;
  // A browser gives no folder. So it is the one file of that name, or else it goes beside the file that is shown.
  const alike = files().filter((draft) => draft.name.endsWith(`/${name}`));
  return alike.length === 1 ? alike[0].name : (current.name.match(/.*\//)?.[0] ?? workspace.folder) + name;
}

async function openFiles({ target }) {
  const chosen = [...target.files], said = [];
  let hasFailed = false;
  for (const file of chosen) {
    const name = nameFor(file), isSecond = !`/${name}`.endsWith(`/${file.name}`) && chosen.some((other) => other !== file && nameFor(other) === name);
    const objection = isSecond ? `${file.name} was not opened, because another of those files is also ${name}.` : !workspace.own.includes(name) && objectionTo(name);
    const { text, error } = objection ? { error: objection } : await (isNotebook(name) ? notebookIn(file) : textIn(file));
    const replaces = drafts.get(name)?.text != null;
    if (!error) show(replace(name, text));
    said.push(error ?? `Opened ${file.name}${replaces ? `. What ${name} held is among its earlier versions` : " as a helper"}.`);
    hasFailed ||= Boolean(error);
  }
  say(said.join(" "), hasFailed);
  target.value = "";
}

/** The server takes the outputs out, and gives the course's own cells their roles. */
async function notebookIn(file) {
  const answer = await ask(`${workspace.lesson}/notebook`, { text: await file.text() });
  return answer.error ? { error: `${file.name} was not opened. ${answer.error}` } : answer;
}

async function textIn(file) {
  const text = file.size > MAX_OPENED_BYTES ? null : await file.text();
  if (text !== null && !/[\0\uFFFD]/.test(text)) return { text: text.replace(/\r\n?/g, "\n") };
  return { error: `${file.name} is too large to open here, or is not UTF-8 text. It can still be handed in, under Files.` };
}

export function setUpFiles(onRun) {
  editor = makeEditor($("editor"), "Your code", onRun);
  listVersions = setUpVersions($("history"), () => current, (draft) => {
    show(draft);
    say("Restored. What you had before is among the earlier versions.");
  });
  $("open-file").addEventListener("change", openFiles);
  $("helper").addEventListener("submit", renameOrDelete);
  $("new-file").addEventListener("submit", (event) => {
    event.preventDefault();
    if (addHelper(workspace.folder + event.target.elements.name.value.trim(), "")) event.target.reset();
  });
  show(drafts.get(workspace.own[0]));
  drafts.addEventListener("change", drawTabs);
}
