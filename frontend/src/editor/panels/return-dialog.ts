import { getElementById } from "../../dom";

/** Calls `onReturn` when the return dialog is confirmed. Returns its text area. */
export function bindReturnDialog(onReturn: (note: string) => void): HTMLTextAreaElement {
  const form = getElementById<HTMLFormElement>("return-form");
  const noteInput = getElementById<HTMLTextAreaElement>("return-note");
  noteInput.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    // The dialog is closed by the time the event reaches the window, where Ctrl+Enter approves.
    event.stopPropagation();
    form.requestSubmit();
  };
  form.onsubmit = (event) => {
    if (event.submitter?.hasAttribute("formnovalidate")) return;
    noteInput.value = noteInput.value.trim();
    if (form.reportValidity()) onReturn(noteInput.value);
    else event.preventDefault();
  };
  return noteInput;
}
