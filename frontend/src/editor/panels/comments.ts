/** The list of pinned comments, and the note of the return dialog. */

import type { PinnedComment } from "../../api/types";
import { createElement, getElementById, queryAll, setChildren } from "../../dom";
import { readUnsentComments, writeUnsentComments } from "../../sync/comment-store";
import type { Answers } from "../answers";
import type { EditorState } from "../state";
import { bindReturnDialog } from "./return-dialog";

const MAX_COMMENT_LENGTH = 1000;

export function mountCommentsPanel(state: EditorState, answers: Answers): void {
  const list = getElementById("comment-list");
  const noteInput = bindReturnDialog((note) => answers.returnToAuthor(note));

  function storeComments(): void {
    const annotation = state.workspace?.annotation;
    if (annotation) writeUnsentComments(annotation.id, { pins: state.comments, note: noteInput.value });
  }

  function restoreComments(): void {
    const annotation = state.workspace?.annotation;
    const stored = annotation && answers.canReturn ? readUnsentComments(annotation.id) : null;
    state.comments = stored?.pins.filter((comment) => comment.text.trim()) ?? [];
    noteInput.value = stored?.note ?? "";
  }

  function createCommentInput(comment: PinnedComment, commentNumber: number): HTMLInputElement {
    const input = createElement("input", {
      type: "text",
      value: comment.text,
      ariaLabel: `Comment ${commentNumber}`,
      placeholder: "What should change here?",
      maxLength: MAX_COMMENT_LENGTH,
    });
    input.oninput = () => (comment.text = input.value);
    input.onkeydown = ({ key }) => {
      if (key === "Enter" || key === "Escape") input.blur();
    };
    input.onblur = () => {
      if (comment.text.trim() || !state.comments.includes(comment)) return;
      state.comments = state.comments.filter((other) => other !== comment);
      state.emitChange("comments");
    };
    return input;
  }

  function renderComments(): void {
    const { receivedComments, comments } = state;
    const inputs = comments.map((comment, i) => createCommentInput(comment, receivedComments.length + i + 1));
    const contents = [...receivedComments.map(({ text }) => text), ...inputs];
    setChildren(list, ...contents.map((content) => createElement("li", {}, content)));
    getElementById("comments").hidden = !contents.length;
    noteInput.required = !comments.length;
    queryAll<HTMLInputElement>("input", list)
      .find((input) => !input.value)
      ?.focus();
  }

  list.oninput = noteInput.oninput = storeComments;
  state.subscribe(["photo"], restoreComments);
  state.subscribe(["comments"], renderComments);
}
