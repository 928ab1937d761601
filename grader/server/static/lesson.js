// The workspace beside a lesson. This is where its parts are put together, and where work is checked and handed in.

import { sessionOf, setUpFiles, show } from "./files.js";
import { setUpLabs } from "./labs.js";
import { setUpNotebook } from "./notebook.js";
import { setUpQuestions } from "./questions.js";
import { $, ask, say, workspace } from "./requests.js";
import { drafts, files, isLab, sync, textsOf } from "./saving.js";

const STALE = "Your code has changed since it was checked.";
const main = drafts.get(workspace.own[0]), sheet = workspace.own.includes(workspace.sheet) && drafts.get(workspace.sheet);
let isBusy = false, checked = null, receiptsShown = workspace.state.receipts, atHandIn = null;

/** All that a verdict can rest on. */
const code = () => JSON.stringify([textsOf(files().filter((draft) => draft !== sheet)), workspace.state.others]);
const isImported = (name) => /^\w+\.py$/.test(name) && files().some(({ text }) => new RegExp(`(import|from)\\b.*\\b${name.slice(0, -3)}\\b`).test(text));
/** The files that a hand-in would hold. */
const ownWork = () => JSON.stringify(textsOf(files().filter(({ name }) => workspace.folder || workspace.own.includes(name) || isImported(name))));
/** The other lessons' files that this one's code may import. */
const importedLessons = () => workspace.reserved.filter((name) => !workspace.own.includes(name) && isImported(name));
/** The server adds the saved files that these import, or all the rest of a project. */
const toSend = () => textsOf(files().filter((draft) => [main, sheet].includes(draft) || draft.state !== "saved"));

async function alone(waiting, action) {
  if (isBusy) return;
  isBusy = true;
  say(waiting);
  await action().finally(() => (isBusy = false));
}

const check = () =>
  alone("Checking…", async () => {
    await drafts.flush();
    const sent = code(), answer = await ask(`${workspace.lesson}/check`, { files: toSend() });
    if (answer.error) return say(`Not checked. ${answer.error}`, true);
    say(answer.said);
    checked = { code: sent, said: answer.said };
    showVerdict(answer.html);
    noteIfStale();
  });

function showVerdict(html) {
  $("verdict").innerHTML = html;
  $("verdict").parentElement.scrollTop = 0;
  const editable = files().filter((draft) => draft.name.endsWith(".py"));
  editable.forEach((draft) => sessionOf(draft).clearAnnotations());
  for (const place of $("verdict").querySelectorAll(".place")) {
    const draft = editable.find(({ name }) => name === place.dataset.file), line = Number(place.dataset.line);
    const session = draft && sessionOf(draft), text = place.closest("details").querySelector("p").textContent;
    session?.setAnnotations([...session.getAnnotations(), { row: line - 1, type: "error", text }]);
    place.disabled = !draft; // It is in an earlier lesson's file.
    place.addEventListener("click", () => show(draft, line));
  }
}

/** After an edit, nothing is said to pass. The failures stay, labelled, since the student is working from them. */
function noteIfStale() {
  const isStale = Boolean(checked) && checked.code !== code();
  $("verdict").classList.toggle("stale", isStale);
  if (isStale && $("said").textContent === checked.said) say(STALE);
  if (!isStale && $("said").textContent === STALE) say(checked.said);
}

const handIn = () =>
  alone("Handing in…", async () => {
    const seen = JSON.stringify(textsOf(files())), othersSeen = workspace.state.others;
    const listening = new AbortController();
    let wasReplaced = false;
    drafts.addEventListener("replaced", ({ detail }) => (wasReplaced ||= !isLab(detail)), { signal: listening.signal });
    await sync();
    listening.abort();
    const torn = drafts.all().find((draft) => draft.rival && !isLab(draft));
    if (torn) return say(`NOT handed in. First choose which ${torn.name} to keep, above the editor.`, true);
    if (wasReplaced && seen !== JSON.stringify(textsOf(files()))) {
      return say("NOT handed in yet. Your work was changed in another tab or on another device, and the editor now shows that. Look it over, and press Hand in again.", true);
    }
    const borrowed = importedLessons();
    if (borrowed.length && othersSeen !== workspace.state.others) {
      return say(`NOT handed in yet. Your code imports ${borrowed.join(", ")}, and another lesson's file has just been changed elsewhere. Press Check, or press Hand in again.`, true);
    }
    const revisions = Object.fromEntries(files().map((draft) => [draft.name, draft.revision]));
    const sent = ownWork(), answer = await ask(`${workspace.lesson}/hand-in`, { files: toSend(), revisions });
    if (answer.status === 409) sync();
    const isRefused = (answer.status >= 400 && answer.status < 500) || answer.status === 507;
    if (answer.error) return say(`${isRefused ? "NOT handed in." : "No receipt came, so it may NOT be handed in."} ${answer.error}`, true);
    say(answer.said);
    $("verdict").querySelector(".to-hand-in")?.remove();
    showReceipts(answer.html);
    atHandIn = sent;
    noteIfEdited();
    $("receipts").scrollIntoView({ block: "nearest" });
  });

/** The server knows of the edits that were saved when it listed the receipts. This adds those made since. */
function noteIfEdited() {
  const note = $("edited");
  if (note) note.hidden = !("isSaved" in note.dataset) && ownWork() === atHandIn;
}

function showReceipts(html) {
  if (html !== receiptsShown) $("receipts").innerHTML = receiptsShown = html;
  if (files().every((draft) => draft.state === "saved")) atHandIn = ownWork();
  noteIfEdited();
  for (const receipt of $("receipts").querySelectorAll("[data-receipt]")) {
    receipt.ontoggle = () => receipt.open && lookInside(receipt);
    receipt.ontoggle();
  }
}

async function lookInside(receipt) {
  const found = receipt.querySelector(".found[data-is-unknown]");
  if (!found) return;
  delete found.dataset.isUnknown;
  const answer = await ask(`${workspace.lesson}/receipts/${receipt.dataset.receipt}`);
  if (!answer.error) return void (found.innerHTML = answer.html);
  found.dataset.isUnknown = "";
  found.textContent = `It is stored, but what it holds cannot be shown just now. ${answer.error} Close and open this to try again.`;
}

function openSheet(question) {
  const lines = sheet.text.split("\n"), heading = lines.findIndex((line) => /^(#|\*\*)/.test(line) && line.includes(question));
  const answer = lines.findIndex((line, number) => number > heading && line.trim() && !line.startsWith(">"));
  const editor = show(sheet, answer < 0 ? lines.length : answer + 1);
  if (lines[answer] === "YOUR ANSWER HERE") editor.selection.selectLineEnd();
}

// The figures' script runs after this one, and asks it for each quiz's answer.
globalThis.courseQuizAnswer = (question) => ({
  get: () => JSON.stringify(workspace.quiz[question] ?? null),
  set(text) {
    if (workspace.quiz[question] !== Number(text)) ask(`${workspace.lesson}/quiz`, { question, choice: (workspace.quiz[question] = Number(text)) });
  },
});

setUpFiles(check);
setUpLabs();
if ($("notebook")) setUpNotebook(main);
if (sheet) setUpQuestions(sheet, openSheet);
showReceipts(receiptsShown);
$("check")?.addEventListener("click", check);
$("hand-in")?.addEventListener("click", handIn);
$("upload")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  await drafts.flush(); // Otherwise what was just typed would meet the upload as if from another tab.
  const { error } = await ask(`${workspace.lesson}/state`); // With no server, the form would leave for the browser's error page.
  if (error) return say(`NOT handed in. ${error}`, true);
  event.target.submit();
});
drafts.addEventListener("change", noteIfStale);
drafts.addEventListener("change", noteIfEdited);
drafts.addEventListener("synced", () => {
  if ($("terms")) $("terms").innerHTML = workspace.state.terms;
  showReceipts(workspace.state.receipts);
  noteIfStale();
});
