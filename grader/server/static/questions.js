// The lesson's written questions, each with its answer as a marker will see it.

import { ask, element, soon, workspace } from "./requests.js";
import { drafts } from "./saving.js";

/** `openSheet` shows the answer sheet in the editor, at a question's answer. */
export function setUpQuestions(sheet, openSheet) {
  const questions = [...document.querySelectorAll("[data-question]")];
  let previewed = null;

  async function preview() {
    const text = sheet.text;
    if (text === previewed) return;
    const answer = await ask(`${workspace.lesson}/preview`, { sheet: (previewed = text) });
    if (text !== sheet.text) return;
    if (answer.error) previewed = null;
    for (const question of questions) {
      const html = answer.answers?.[question.dataset.question], shown = question.querySelector(".preview");
      if (html) shown.innerHTML = html;
      else shown.replaceChildren(element("p", {}, answer.error ? "There is no preview just now." : "You have not answered this yet."));
    }
  }

  for (const question of questions) question.querySelector("button").addEventListener("click", () => openSheet(question.dataset.question));
  const previewSoon = soon(preview);
  drafts.addEventListener("change", () => sheet.text !== previewed && previewSoon());
  preview();
}
