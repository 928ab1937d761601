// The workspace beside a lesson: files, checking, handing in and earlier versions.

import { changes, Draft, drafts } from "./drafts.js";
import { makeEditor, sessionFor } from "./editors.js";
import { setUpLabs } from "./labs.js";
import { ask, element, workspace } from "./requests.js";

const $ = (id) => document.getElementById(id);
workspace.drafts.forEach((draft) => new Draft(draft));
const files = () => [...drafts.values()].filter((draft) => !draft.name.startsWith("lab:"));
const texts = (chosen) => Object.fromEntries(chosen.map((draft) => [draft.name, draft.text]));

setUpLabs(() => texts(files()));
if (workspace.own.length) setUpWorkspace();

function setUpWorkspace() {
  const sessions = new Map(), editor = makeEditor($("editor"), "Your code", check);
  let current, versions = [], isBusy = false;

  function show(draft) {
    current = draft;
    if (!sessions.has(draft)) sessions.set(draft, sessionFor(draft));
    editor.setSession(sessions.get(draft));
    for (const each of files().slice($("files").children.length)) {
      $("files").append(element("button", { onclick: () => show(each) }, each.name));
    }
    for (const tab of $("files").children) tab.ariaPressed = tab.textContent === draft.name;
    if ($("history").open) listVersions();
  }

  /** The server adds the saved files that these import. */
  async function send(action, waiting) {
    if (isBusy) return null;
    isBusy = true;
    $("said").textContent = waiting;
    await Promise.all(files().map((draft) => draft.save()));
    const chosen = files().filter((draft) => workspace.own.includes(draft.name) || !draft.isSaved);
    const answer = await ask(`${workspace.lesson}/${action}`, { files: texts(chosen) });
    isBusy = false;
    const isRefused = answer.status >= 400 && answer.status < 500;
    const unsent = isRefused ? "No receipt." : "No receipt came, so it may NOT be handed in.";
    const failed = action === "check" ? "Not checked." : unsent;
    $("said").textContent = answer.error ? `${failed} ${answer.error}` : answer.said;
    $("said").className = answer.error ? "error" : "";
    return answer.error ? null : answer;
  }

  async function check() {
    const answer = await send("check", "Checking…");
    if (!answer) return;
    $("verdict").innerHTML = answer.html;
    $("verdict").parentElement.scrollTop = 0;
    sessions.forEach((session) => session.clearAnnotations());
    for (const place of $("verdict").querySelectorAll(".place")) {
      const draft = drafts.get(place.dataset.file), line = Number(place.dataset.line);
      const session = sessions.get(draft), text = place.closest("details").querySelector("p").textContent;
      session?.setAnnotations([...session.getAnnotations(), { row: line - 1, type: "error", text }]);
      place.disabled = !draft; // It is in an earlier lesson's file.
      place.addEventListener("click", () => (show(draft), editor.gotoLine(line), editor.focus()));
    }
  }

  async function handIn() {
    const answer = await send("hand-in", "Handing in…");
    if (answer) $("receipts").innerHTML = answer.html;
  }

  async function listVersions() {
    const draft = current, answer = await ask(`${workspace.drafts_url}/history?name=${encodeURIComponent(draft.name)}`);
    if (draft !== current) return;
    versions = [...(answer.versions ?? []), ...(draft.start ? [{ label: "The starter", text: draft.start }] : [])];
    $("versions").replaceChildren(...versions.map(({ label }) => element("option", {}, label)));
    preview();
  }

  const preview = () => ($("preview").textContent = versions[$("versions").selectedIndex]?.text ?? "");

  async function replace(draft, text) {
    await draft.save();
    show(draft);
    draft.text = text;
    draft.onReplaced(text);
    await draft.save({ keepOld: true, force: true });
  }

  async function restore() {
    const version = versions[$("versions").selectedIndex];
    if (!version) return;
    await replace(current, version.text);
    $("said").textContent = "Restored. What you had before is among the earlier versions.";
    listVersions();
  }

  function helper(name) {
    if (!drafts.has(name) && workspace.reserved.includes(name)) {
      $("said").textContent = `${name} belongs to another lesson. Open it there.`;
      return null;
    }
    return drafts.get(name) ?? new Draft({ name, text: "", revision: 0, start: "" });
  }

  async function openFiles({ target }) {
    for (const file of target.files) {
      // A browser or an LMS may have renamed it, as in "name (1).py".
      const own = workspace.own.find((name) => file.name.includes(name.slice(0, -3)) && file.name.includes(name.slice(-3)));
      const name = own ?? (/^[A-Za-z_]\w*\.py$/.test(file.name) ? file.name : null);
      const text = await file.text();
      if (!name || text.includes("\0")) $("said").textContent = `${file.name} cannot be opened here. It can still be handed in, below.`;
      else if (helper(name)) await replace(helper(name), text.replaceAll("\r\n", "\n"));
    }
    target.value = "";
  }

  $("check").addEventListener("click", check);
  $("hand-in")?.addEventListener("click", handIn);
  $("history").addEventListener("toggle", () => $("history").open && listVersions());
  $("versions").addEventListener("change", preview);
  $("restore").addEventListener("click", restore);
  $("open-file").addEventListener("change", openFiles);
  $("new-file").addEventListener("submit", (event) => {
    event.preventDefault();
    const draft = helper(event.target.elements.name.value);
    if (draft) replace(draft, draft.text).then(() => editor.focus());
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    drafts.forEach((draft) => draft.save());
  });
  changes.addEventListener("change", showSaving);
  show(drafts.get(workspace.own[0]));
  showSaving();
}

function showSaving() {
  const all = [...drafts.values()], torn = all.find((draft) => draft.rival);
  const problem = all.find((draft) => draft.problem && !draft.isSaved)?.problem;
  $("saved").textContent = all.every((draft) => draft.isSaved) ? "Saved" : problem || torn ? "Kept in this browser" : "Saving…";
  const state = `${torn?.name} ${problem?.error}`;
  if ($("trouble").dataset.state === state) return;
  $("trouble").dataset.state = state;
  const say = (...parts) => $("trouble").replaceChildren(element("p", { className: "notice error" }, ...parts));
  if (torn) {
    const choice = (label, keepMine) => element("button", { onclick: () => torn.settle(keepMine) }, label);
    const what = torn.name.startsWith("lab:") ? "A lab" : torn.name;
    say(`${what} was also changed in another tab or on another device. Both texts are kept. `, choice("Keep mine", true), " ", choice("Take the other", false));
  } else if (problem) {
    const signIn = problem.status === 401 ? [" ", element("a", { href: "/sign-in", target: "_blank" }, "Sign in")] : [];
    say(`${problem.error} Your work is kept in this browser, and is saved as soon as it can be.`, ...signIn);
  } else $("trouble").replaceChildren();
}
