import type { ReviewRequest } from "../api/types";
import { NO_LABEL } from "../document/annotation-document";
import { showToast } from "../dom";
import { writeUnsentComments } from "../sync/comment-store";
import type { Canvas } from "./canvas";
import type { EditorController } from "./editor-controller";
import { reportLockedRegions } from "./locked-regions";
import type { PhotoSession } from "./photo-session";
import type { EditorState } from "./state";

/** The commands that finish a photo: submit, approve, return and skip. */
export class Answers {
  constructor(
    private readonly state: EditorState,
    private readonly canvas: Canvas,
    private readonly controller: EditorController,
  ) {}

  /** Whether the photo's annotation is waiting for a review that this user can give. */
  get isReviewing(): boolean {
    return this.canReturn && !this.state.workspace?.annotation?.review;
  }

  /** Whether this user can return the annotation, which withdraws its approval if it has one. */
  get canReturn(): boolean {
    const annotation = this.state.workspace?.annotation;
    return this.controller.config.canReview && Boolean(annotation) && annotation?.review?.verdict !== "returned";
  }

  /** The displayed photo's session, or null while it can't be answered. */
  private get session(): PhotoSession | null {
    return this.state.isFrozen || this.controller.answerGuard.isActive ? null : this.controller.session;
  }

  submit(shouldApprove: boolean): void {
    if (!this.session || !this.validateDocument()) return;
    const { state, session, controller } = this;
    if (this.isReviewing) return this.sendReview(session, "approved", "");
    if (!session.isModified(state.document) && session.workspace.annotation?.review?.verdict !== "returned") {
      return controller.navigator.browseNext();
    }
    if (shouldApprove && state.comments.length) return this.sendReview(session, "approved", "");
    controller.sendAnswer({ kind: "submit", work: session.serializeDocument(state.document), approve: shouldApprove });
  }

  /** Submits the photo with no regions. */
  submitEmpty(): void {
    const { state } = this;
    if (!this.session || this.canvas.reportPendingInput() || reportLockedRegions(state, state.document.regions)) return;
    if (state.document.regions.length) state.commit({ ...state.document, regions: [] });
    this.submit(false);
  }

  /** Returns whether `returnToAuthor` would succeed now. Tells the user what to fix if not. */
  prepareReturn(): boolean {
    this.controller.navigator.cancelBrowsing(); // The photo must not change behind the dialog.
    return this.session !== null && this.validateDocument();
  }

  returnToAuthor(note: string): void {
    if (this.controller.session) this.sendReview(this.controller.session, "returned", note);
  }

  skip(): void {
    const { session, controller } = this;
    if (!session) return;
    if (controller.config.mode !== "annotate") return controller.navigator.browseNext();
    const work = session.hasEdits ? session.serializeDocument(this.state.document) : undefined;
    controller.sendAnswer({ kind: "skip", work });
  }

  private validateDocument(): boolean {
    const { state, canvas } = this;
    canvas.activeTool.onKeyDown?.("enter");
    if (canvas.reportPendingInput()) return false;
    const ungradedRegions = state.document.regions.filter((region) => region.label === NO_LABEL);
    if (!ungradedRegions.length) return true;
    state.setToolOptions({ tool: "select" });
    state.setSelection(ungradedRegions);
    showToast("Give the selected regions a label first, or delete them.");
    return false;
  }

  private sendReview(session: PhotoSession, verdict: ReviewRequest["verdict"], note: string): void {
    const { state, controller } = this;
    const { annotation } = session.workspace;
    if (!annotation) return;
    const review = { verdict, note, pins: state.comments.filter((comment) => comment.text.trim()) };
    const work = session.serializeDocument(state.document);
    writeUnsentComments(annotation.id, null);
    // An annotation has one review. The reviewer's edits, or a second decision, need a new revision.
    if (session.isModified(state.document) || annotation.review) {
      controller.sendAnswer({ kind: "submit", work, approve: false, review });
    } else {
      const draft = session.hasEdits ? work : undefined;
      controller.sendAnswer({ kind: "review", annotation: annotation.id, work: draft, ...review });
    }
  }
}
