/** The photo's name, its notices, and the buttons that apply to it. */

import type { Review, Workspace } from "../../api/types";
import { createElement, getElementById, queryAll, setChildren } from "../../dom";
import type { Answers } from "../answers";
import type { EditorController } from "../editor-controller";
import { ListPhotoSource } from "../photo-source";
import type { EditorState } from "../state";

function formatReview(prefix: string, review: Review | null | undefined): string {
  return `${prefix} by ${review?.reviewer}${review?.note ? `: ${review.note}` : "."}`;
}

function createNotices(workspace: Workspace): HTMLElement[] {
  const { annotation, draft, held_by, look_for, no_prefill, previous_review } = workspace;
  const review = annotation?.review;
  const isDraftStale = annotation && draft && draft.work.base !== annotation.id;
  const notices: [condition: unknown, className: string, text: string][] = [
    [held_by, "warning", `${held_by} has this photo open.`],
    [isDraftStale, "warning", `This is your draft. Since you began it, newer labels came in (${annotation?.author}).`],
    [review?.verdict === "returned", "warning", formatReview("Returned", review)],
    [review?.verdict === "approved", "success", `${formatReview("Approved", review)} An edit makes a new revision.`],
    [annotation && !review, "", `${annotation?.author}: waiting for review.`],
    [previous_review, "warning", formatReview("This is a repair. It was returned", previous_review)],
    [!annotation && look_for, "warning", `The model marked no ${look_for}, but thinks there may be some. Look for it.`],
    [
      annotation && look_for,
      "warning",
      `It was submitted with no ${look_for}, but the model thinks there may be some.`,
    ],
    [!annotation && no_prefill, "", `No pre-fill yet, but you can draw. ${no_prefill}`],
  ];
  return notices.flatMap(([condition, className, text]) =>
    condition ? [createElement("p", { className: `notice ${className}` }, text)] : [],
  );
}

export function mountStatusPanel(state: EditorState, controller: EditorController, answers: Answers): void {
  function renderPhoto(): void {
    const { workspace } = state;
    const { source, loadingMessage } = controller;
    getElementById("editor").classList.toggle("empty", !workspace);
    getElementById("loading-message").textContent = loadingMessage;
    getElementById("empty-queue").hidden = Boolean(workspace || loadingMessage);
    Object.assign(getElementById("photo-name"), {
      textContent: workspace?.photo.name ?? "",
      href: `/photos/${workspace?.photo.id}/`,
      hidden: !workspace,
    });
    const { structure, inspection, element } = workspace?.photo ?? {};
    const position = workspace && source instanceof ListPhotoSource && source.positionText;
    const details = [structure, inspection, element, position].filter(Boolean);
    getElementById("photo-details").textContent = details.join(" · ");
    getElementById("reason").textContent = workspace?.reason ? `Why this photo: ${workspace.reason}` : "";
    setChildren(getElementById("notices"), ...(workspace ? createNotices(workspace) : []));
  }

  function renderButtons(): void {
    const { isReviewing, canReturn } = answers;
    const conditions: Record<string, boolean> = {
      labeling: !isReviewing,
      reviewing: isReviewing,
      approved: canReturn && !isReviewing,
      returnable: canReturn,
    };
    for (const element of queryAll("[data-when]")) element.hidden = !conditions[element.dataset.when ?? ""];
    const isModified = isReviewing && controller.session?.isModified(state.document);
    for (const text of queryAll("#submit-text")) {
      text.textContent = isReviewing ? (isModified ? "Save and approve" : "Approve") : "Submit";
    }
  }

  state.subscribe(["photo", "proposals"], renderPhoto);
  state.subscribe(["photo", "document"], renderButtons);
  state.subscribe(["photo"], () => state.tool === "comment" && state.setToolOptions({ tool: "select" }));
}
