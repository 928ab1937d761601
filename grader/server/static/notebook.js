// A lesson that is a notebook. Its one draft is the .ipynb file, and each cell's editor changes a part of that.

import { makeCellEditor, makeSession } from "./editors.js";
import { $, ask, element, soon, workspace } from "./requests.js";
import { Runner } from "./running.js";
import { drafts, edit, replace } from "./saving.js";

const textOf = (cell) => [cell.source].flat().join("");
const isCode = (cell) => cell.cell_type === "code";

/** What an earlier version of a notebook says, without its JSON. */
export const notebookAsText = (text) => JSON.parse(text).cells.map(textOf).join("\n\n────\n");

export function setUpNotebook(draft) {
  const given = new Set(JSON.parse(draft.start).cells.filter((cell) => !isCode(cell)).map(textOf));
  let notebook, views = [];
  const asText = () => JSON.stringify(notebook, null, 1);

  function draw() {
    views.forEach((view) => view.editor?.destroy());
    notebook = JSON.parse(draft.text);
    views = notebook.cells.map(viewOf);
    $("notebook").replaceChildren(...views.map((view) => view.element));
    showProse(views);
  }

  function viewOf(cell, position) {
    const about = cell.metadata.nbgrader, isLocked = about ? !about.solution && (about.locked || about.grade || about.task) : false;
    const view = { cell, element: element("div", { className: "lab" }), prose: element("div") };
    if (!isCode(cell) && !about?.solution && (isLocked || given.has(textOf(cell)))) return { ...view, element: view.prose };
    const sourceOf = (each) => ({ name: `cell ${notebook.cells.indexOf(each) + 1}`, text: textOf(each) });
    const request = () => ({ cell: sourceOf(cell), above: notebook.cells.slice(0, position).filter(isCode).map(sourceOf) });
    const preview = soon(() => showProse([view]));
    const session = makeSession(textOf(cell), !isCode(cell), (text) => {
      if (text === textOf(cell)) return;
      cell.source = text;
      edit(draft, asText());
      if (!isCode(cell)) preview();
    });
    const role = about?.solution ? "your answer" : about?.grade ? "a test, which cannot be changed" : isLocked ? "given, and cannot be changed" : "";
    const label = [`Cell ${position + 1}`, role].filter(Boolean).join(": "), host = element("div", { className: "source" });
    view.runner = isCode(cell) ? new Runner(request) : null;
    view.editor = makeCellEditor(host, label, () => view.runner?.run(), session, { readOnly: Boolean(isLocked), minLines: isLocked ? 1 : 3 });
    const add = (kind, words) => element("button", { className: "small", onclick: () => insert(position + 1, kind) }, words);
    const remove = element("button", { className: "small", onclick: () => change(position, 1) }, "Remove this cell");
    const actions = [view.runner?.button, add("code", "Add code below"), add("markdown", "Add text below"), !about && remove, view.runner?.status];
    view.prose.className = "preview";
    view.element.append(element("small", {}, label), host, element("p", { className: "actions" }, ...actions.filter(Boolean)), view.runner?.output ?? view.prose);
    return view;
  }

  /** The notebook as it was goes to the earlier versions. */
  function change(position, removed, ...added) {
    notebook.cells.splice(position, removed, ...added);
    replace(draft.name, asText());
    views.slice(position).find((view) => view.editor)?.editor.focus();
  }

  const insert = (position, kind) => change(position, 0, { cell_type: kind, metadata: {}, source: "", ...(kind === "code" ? { outputs: [], execution_count: null } : {}) });

  async function showProse(chosen) {
    const prose = chosen.filter((view) => !isCode(view.cell)), cells = prose.map((view) => textOf(view.cell));
    const answer = await ask(`${workspace.lesson}/preview`, { cells });
    prose.forEach((view, position) => {
      if (cells[position] !== textOf(view.cell)) return;
      if (answer.error) view.prose.textContent = cells[position];
      else view.prose.innerHTML = answer.cells[position];
    });
  }

  $("run-all").addEventListener("click", async () => {
    for (const { runner, element: cell } of views.filter((view) => view.runner)) {
      if (!(await runner.run())) return cell.scrollIntoView({ block: "center" });
    }
  });
  drafts.addEventListener("replaced", ({ detail }) => detail === draft && draw());
  draw();
}
