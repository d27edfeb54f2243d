import { sendRequest } from "../api/client";
import type { EditorConfig, Project, QueuePage, Workspace } from "../api/types";
import type { Outbox } from "../sync/outbox";

/** How often an empty queue is checked for new or returned work. */
export const EMPTY_QUEUE_POLL_INTERVAL_MS = 4000;
const SIZE_POLL_INTERVAL_MS = 10_000;
const SIZE_DEBOUNCE_MS = 200;
/** The server's limit on `exclude`. */
const MAX_EXCLUDED_COUNT = 5000;

/** Leases photos from the labeling queue or the review queue, and keeps that queue's size current. */
export class QueueClient {
  /** `size` is null while the server is unreachable. */
  onSizeChange?: (size: number | null) => void;
  onEmptyPage?: (page: QueuePage) => void;
  /** Photos that this tab has received and not answered. Answered ones may be received again, once returned. */
  readonly unansweredIds = new Set<number>();
  private readonly isReview: boolean;
  private readonly projectPath: string;
  private sizeTimer = 0;
  private sizeRequestCount = 0;

  constructor(
    config: EditorConfig,
    private readonly outbox: Outbox,
  ) {
    this.isReview = config.mode === "review";
    this.projectPath = `projects/${config.project}`;
    setInterval(() => document.hidden || this.scheduleSizeRefresh(), SIZE_POLL_INTERVAL_MS);
    document.addEventListener("visibilitychange", () => document.hidden || this.scheduleSizeRefresh());
  }

  async leasePhotos(count: number): Promise<Workspace[]> {
    const exclude = [...this.unansweredIds, ...this.outbox.getPendingPhotoIds()].slice(-MAX_EXCLUDED_COUNT);
    const path = `${this.projectPath}/${this.isReview ? "review" : "queue"}/next/`;
    const requestNumber = ++this.sizeRequestCount;
    const page = await sendRequest<QueuePage>("POST", path, { exclude, count });
    for (const { photo } of page.workspaces) this.unansweredIds.add(photo.id);
    this.reportSize(requestNumber, page.left);
    if (!page.workspaces.length) this.onEmptyPage?.(page);
    return page.workspaces;
  }

  /** Puts the photos that the user skipped back in the queue, and reloads the page. */
  async restoreSkippedPhotos(): Promise<void> {
    if (!this.isReview) await sendRequest("DELETE", `${this.projectPath}/skips/`);
    location.reload();
  }

  scheduleSizeRefresh(): void {
    clearTimeout(this.sizeTimer);
    this.sizeTimer = window.setTimeout(() => void this.refreshSize(), SIZE_DEBOUNCE_MS);
  }

  private async refreshSize(): Promise<void> {
    const requestNumber = ++this.sizeRequestCount;
    const project = await sendRequest<Project>("GET", `${this.projectPath}/`).catch(() => null);
    const counts = project?.photos;
    this.reportSize(
      requestNumber,
      !counts ? null : this.isReview ? counts.submitted : counts.unlabelled + counts.returned,
    );
  }

  /** Responses can arrive out of order, and only the latest request's size is current. */
  private reportSize(requestNumber: number, size: number | null): void {
    if (requestNumber === this.sizeRequestCount) this.onSizeChange?.(size);
  }
}
