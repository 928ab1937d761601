// The earlier versions of a file or a lab: listing them, showing one, and restoring it.

import { notebookAsText } from "./notebook.js";
import { ask, element, workspace } from "./requests.js";
import { labelOf, replace } from "./saving.js";

/** The latest first. What the server has not had yet comes from this browser. */
export async function versionsOf(draft) {
  const shelved = draft.shelf.map(({ text, why }) => ({ text, label: `In this browser, ${why}` })).reverse();
  const answer = await ask(`${workspace.drafts_url}/history?name=${encodeURIComponent(draft.name)}`);
  return { error: answer.error, listed: [...shelved, ...(answer.versions ?? [])] };
}

/** Fills a <details> with the versions of whichever draft `draftNow` gives. Returns a function that lists them again. */
export function setUpVersions(details, draftNow, onRestored) {
  const choice = element("select", { onchange: preview }), note = element("small");
  const shown = element("pre", { className: "version", tabIndex: 0, role: "group", ariaLabel: "That version" });
  const button = element("button", { onclick: restore }, "Restore this");
  details.append(element("p", { className: "actions" }, element("label", {}, "Version ", choice), button, note), shown);
  details.addEventListener("toggle", list);
  let versions = [];

  async function list() {
    if (!details.open) return;
    const draft = draftNow(), { error, listed } = await versionsOf(draft);
    if (draft !== draftNow()) return;
    versions = [...listed, ...(draft.start ? [{ label: "The starter", text: draft.start }] : [])].map((each) => ({ ...each, draft }));
    choice.replaceChildren(...versions.map(({ label }) => element("option", {}, label)));
    note.textContent = error ? `${error} Its versions of ${labelOf(draft)} are not listed.` : `These are of ${labelOf(draft)}.`;
    preview();
  }

  function preview() {
    const version = versions[choice.selectedIndex];
    shown.textContent = !version ? "" : version.draft.name.endsWith(".ipynb") ? notebookAsText(version.text) : version.text;
  }

  function restore() {
    const version = versions[choice.selectedIndex];
    if (version) onRestored(replace(version.draft.name, version.text));
  }

  return list;
}
