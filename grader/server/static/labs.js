// A lesson's labs, and the student's own few lines. They share one interpreter on the server, as a notebook's cells do.

import { makeCellEditor, sessionFor } from "./editors.js";
import { $, ask, element, workspace } from "./requests.js";
import { Runner } from "./running.js";
import { drafts, replace } from "./saving.js";

export function setUpLabs() {
  const inLesson = [...document.querySelectorAll("article [data-draft]")].map((lab) => drafts.get(lab.dataset.draft));
  const cellOf = (draft, position) => ({ name: position < 0 ? "your lines" : `lab ${position + 1}`, text: draft.text });
  for (const lab of document.querySelectorAll("[data-draft]")) {
    const draft = drafts.get(lab.dataset.draft), position = inLesson.indexOf(draft);
    const above = () => inLesson.slice(0, Math.max(0, position)).map(cellOf);
    const runner = new Runner(() => ({ cell: cellOf(draft, position), above: above(), is_after_file: position < 0 }));
    const host = element("div", { className: "source" });
    const editor = makeCellEditor(host, position < 0 ? "Your own lines" : `Lab ${position + 1}`, () => runner.run(), sessionFor(draft));
    const actions = element("p", { className: "actions" }, runner.button, ...(draft.start ? resetButtons(draft, editor) : []), runner.status);
    lab.replaceChildren(host, actions, runner.output);
  }
  $("restart").addEventListener("click", async () => {
    const answer = await ask(`${workspace.lesson}/restart`, {});
    $("restarted").textContent = answer.error ?? "The variables are cleared. Your code is as it was.";
  });
}

/** One button restores the lab's own code, and the other brings back what the student had. */
function resetButtons(draft, editor) {
  let edited = null;
  const use = (text) => (replace(draft.name, text), editor.focus());
  const reset = element("button", { onclick: () => ((edited = draft.text), use(draft.start)) }, "Restore the original");
  const undo = element("button", { onclick: () => use(edited) }, "Bring my edit back");
  const offer = () => ([reset.hidden, undo.hidden] = [draft.text === draft.start, draft.text !== draft.start || edited === null]);
  offer();
  drafts.addEventListener("change", offer);
  return [reset, undo];
}
