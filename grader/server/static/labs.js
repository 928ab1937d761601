// A lesson's labs, and the student's own few lines. They share one interpreter on the server, as a notebook's cells do.

import { makeCellEditor, sessionFor } from "./editors.js";
import { $, ask, element, workspace } from "./requests.js";
import { Runner } from "./running.js";
import { drafts, labelOf, replace } from "./saving.js";
import { setUpVersions } from "./versions.js";

export function setUpLabs() {
  const inLesson = [...document.querySelectorAll("article [data-draft]")].map((lab) => drafts.get(lab.dataset.draft));
  const cellOf = (draft) => ({ name: labelOf(draft), text: draft.text });
  for (const lab of document.querySelectorAll("[data-draft]")) {
    const draft = drafts.get(lab.dataset.draft), position = inLesson.indexOf(draft);
    const above = () => inLesson.slice(0, Math.max(0, position)).map(cellOf);
    const runner = new Runner(() => ({ cell: cellOf(draft), above: above(), is_after_file: position < 0 }));
    const host = element("div", { className: "source" });
    const editor = makeCellEditor(host, position < 0 ? "Your own lines" : `Lab ${position + 1}`, () => runner.run(), sessionFor(draft));
    const [reset, versions] = waysBack(draft, editor);
    lab.replaceChildren(host, element("p", { className: "actions" }, runner.button, reset, runner.status), runner.output, versions);
  }
  $("restart").addEventListener("click", async () => {
    const answer = await ask(`${workspace.lesson}/restart`, {});
    $("restarted").textContent = answer.error ?? "The variables are cleared. Your code is as it was.";
  });
}

/** A button that restores the lab's own code, and its earlier versions. Neither is shown until the lab has been edited. */
function waysBack(draft, editor) {
  const reset = element("button", { onclick: () => (replace(draft.name, draft.start), editor.focus()) }, "Restore the original");
  const versions = element("details", {}, element("summary", {}, `What you had before in ${labelOf(draft)}`));
  const list = setUpVersions(versions, () => draft, () => editor.focus());
  function offer() {
    reset.hidden = !draft.start || draft.text === draft.start;
    versions.hidden = draft.isSafe && !draft.revision;
  }
  offer();
  drafts.addEventListener("change", offer);
  drafts.addEventListener("replaced", ({ detail }) => detail === draft && list());
  return [reset, versions];
}
