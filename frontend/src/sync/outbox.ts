/**
 * A durable send queue. Every change is written to `localStorage` first, and removed once the server has accepted it.
 * Every page also sends the entries of other tabs, which may have closed; the requests are idempotent.
 */

import { ApiError, getUserId } from "../api/client";
import { RETRY_DELAY_MS } from "../api/retry";
import { sleep } from "../dom";
import { EntryStore } from "./entry-store";
import { isTimeUpdate, sendEntry } from "./messages";
import type { EntryMetadata, Message, OutboxEntry } from "./messages";
import { TabChannel } from "./tab-channel";

type Failure = "offline" | "stalled" | "signed-out" | "rejected";
export type SaveStatus = "saved" | "saving" | "storage-full" | Failure;

/** Resolves to the entry to send instead of the rejected `entry`, or to null to discard it. */
export type RejectionHandler = (entry: OutboxEntry, error: ApiError, isOwn: boolean) => Promise<OutboxEntry | null>;

const DRAFT_DEBOUNCE_MS = 500;
const STALL_TIMEOUT_MS = 5000;

export class Outbox {
  onStatusChange?: (status: SaveStatus) => void;
  /** The server accepted a change to `photoId`. `isOwn` is whether this tab made the change. */
  onDelivery?: (photoId: number, isOwn: boolean) => void;

  private readonly store = new EntryStore(getUserId());
  private readonly tabs: TabChannel = new TabChannel(getUserId(), ({ photoId, clientId }) =>
    this.onDelivery?.(photoId, clientId === this.tabs.clientId),
  );
  private sequence = 0;
  private flushTimer?: ReturnType<typeof setTimeout>;
  private lastFlush = Promise.resolve(true);
  /** Why the last request did not succeed. It stays the status until one does. */
  private failure: Failure | null = null;

  constructor(private readonly onRejected: RejectionHandler) {
    addEventListener("online", () => void this.flush());
    addEventListener("beforeunload", (event) => {
      if (this.store.hasVolatileEntries) event.preventDefault();
    });
  }

  /** Stores `message`, replacing this tab's unsent message about the same photo, and schedules a flush. */
  enqueueMessage(metadata: EntryMetadata, message: Message): void {
    const writer = this.tabs.clientId;
    this.store.writeEntry({ ...metadata, ...message, writer, sequence: ++this.sequence, written: Date.now() });
    this.reportUnsent();
    // A server on localhost is reachable while `onLine` is false, so only a request can tell.
    this.scheduleFlush(message.kind === "draft" && navigator.onLine ? DRAFT_DEBOUNCE_MS : 0);
  }

  /** Sends all entries. Resolves to false if a request failed; the flush is then repeated after RETRY_DELAY_MS. */
  flush(): Promise<boolean> {
    clearTimeout(this.flushTimer);
    this.flushTimer = undefined;
    this.lastFlush = this.lastFlush.then(() => this.sendEntries());
    return this.lastFlush;
  }

  /** Flushes until it succeeds. */
  async waitUntilFlushed(): Promise<void> {
    while (!(await this.flush())) await sleep(RETRY_DELAY_MS);
  }

  hasOwnEntry(photoId: number): boolean {
    return this.store.getEntries().some((entry) => entry.photo === photoId && this.isOwn(entry));
  }

  /** Returns the ids of the photos that have an unsent entry from any tab. */
  getPendingPhotoIds(): number[] {
    return this.store.getPhotoIds();
  }

  private scheduleFlush(delayMs: number): void {
    if (this.flushTimer && delayMs) return;
    clearTimeout(this.flushTimer);
    this.flushTimer = setTimeout(() => void this.flush(), delayMs);
  }

  private async sendEntries(): Promise<boolean> {
    for (const entry of this.store.getEntries()) {
      try {
        await this.deliverEntry(entry);
      } catch (error) {
        this.reportUnsent(error instanceof ApiError && error.isSignedOut ? "signed-out" : "offline");
        this.scheduleFlush(RETRY_DELAY_MS);
        return false;
      }
    }
    this.failure = null;
    if (this.store.getEntries().some((entry) => this.isOwn(entry))) this.reportUnsent();
    else this.onStatusChange?.("saved");
    return true;
  }

  private async deliverEntry(entry: OutboxEntry): Promise<void> {
    if (!this.store.isCurrent(entry)) return;
    const stallTimer = setTimeout(() => this.reportUnsent(this.failure ?? "stalled"), STALL_TIMEOUT_MS);
    try {
      await sendEntry(entry).finally(() => clearTimeout(stallTimer));
    } catch (error) {
      if (!(error instanceof ApiError) || error.isRetryable) throw error;
      return this.handleRejection(entry, error);
    }
    this.failure = null;
    if (this.store.isCurrent(entry)) this.store.removeEntry(entry);
    if (!isTimeUpdate(entry)) this.tabs.publishDelivery({ photoId: entry.photo, clientId: entry.writer });
  }

  private async handleRejection(entry: OutboxEntry, error: ApiError): Promise<void> {
    const isOwn = this.isOwn(entry);
    // The tab that displays the rejected work prompts for it. In any other tab, "mine" would be the wrong version.
    if (!isOwn && (await this.tabs.isTabOpen(entry.writer))) return;
    if (!this.store.isCurrent(entry)) return;
    if (isTimeUpdate(entry)) return this.store.removeEntry(entry);
    this.reportUnsent("rejected");
    const replacement = await this.onRejected(entry, error, isOwn);
    if (!this.store.isCurrent(entry)) return;
    if (!replacement) return this.store.removeEntry(entry);
    this.store.writeEntry(replacement);
    await this.deliverEntry(replacement);
  }

  private isOwn(entry: OutboxEntry): boolean {
    return entry.writer === this.tabs.clientId;
  }

  private reportUnsent(failure = this.failure): void {
    this.failure = failure;
    this.onStatusChange?.(failure && this.store.hasVolatileEntries ? "storage-full" : (failure ?? "saving"));
  }
}
