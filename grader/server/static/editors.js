// Ace, set up for the keyboard, screen readers and dark mode.

import { drafts, edit } from "./saving.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
ace.config.set("loadWorkerFromBlob", false);

/** A session keeps its own undo history, so switching files loses none. */
export function makeSession(text, isProse, onEdit) {
  const session = ace.createEditSession(text, isProse ? "ace/mode/markdown" : "ace/mode/python");
  session.setOptions({ useWorker: false, wrap: true, tabSize: 4, useSoftTabs: true, newLineMode: "unix" });
  // One keystroke can be several changes, and only their result is worth keeping.
  session.on("change", () => queueMicrotask(() => onEdit(session.getValue())));
  return Object.assign(session, { isProse });
}

export function sessionFor(draft) {
  // Ace has its own line ends, and showing a text with others is no edit.
  const isEdit = (text) => text !== (draft.text ?? "").replace(/\r\n?/g, "\n");
  const session = makeSession(draft.text ?? "", !/\.py$|^lab:/.test(draft.name), (text) => isEdit(text) && edit(draft, text));
  drafts.addEventListener("replaced", ({ detail }) => {
    if (detail !== draft) return;
    session.doc.setValue(draft.text ?? "");
    session.getUndoManager().reset(); // The text before it is among the earlier versions.
  });
  return session;
}

export function makeEditor(host, label, onRun, options = {}) {
  const editor = ace.edit(host, {
    enableKeyboardAccessibility: true,
    textInputAriaLabel: label,
    showPrintMargin: false,
    showFoldWidgets: false,
    fontSize: 13,
    ...options,
  });
  const paint = () => editor.setTheme(`ace/theme/cloud_editor${dark.matches ? "_dark" : ""}`);
  paint();
  dark.addEventListener("change", paint);
  const keys = { win: "Ctrl-Enter|Shift-Enter", mac: "Cmd-Enter|Ctrl-Enter|Shift-Enter" };
  editor.commands.addCommand({ name: "run", bindKey: keys, exec: onRun });
  editor.commands.removeCommand("gotoline"); // Ctrl-L belongs to the browser.
  // In prose and TeX, brackets that close themselves are left behind as litter.
  editor.on("changeSession", ({ session }) => editor.setOptions({ behavioursEnabled: !session?.isProse, enableAutoIndent: !session?.isProse }));
  new ResizeObserver(() => editor.resize()).observe(host);
  return editor;
}

/** An editor that grows with its text, for a lab or a notebook's cell. */
export function makeCellEditor(host, label, onRun, session, options = {}) {
  const editor = makeEditor(host, label, onRun, { minLines: 3, maxLines: 200, showGutter: false, highlightGutterLine: false, highlightActiveLine: false, ...options });
  editor.setSession(session);
  editor.renderer.setScrollMargin(8, 8);
  editor.renderer.setPadding(10);
  return editor;
}
