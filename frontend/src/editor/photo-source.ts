/** The sequence of photos that the editor steps through: a queue, or the list from the photo browser. */

import { ApiError } from "../api/client";
import { sleep } from "../dom";
import type { Outbox } from "../sync/outbox";
import { fetchWorkspace, loadPhoto } from "./photo-loader";
import type { LoadedPhoto } from "./photo-loader";
import type { QueueClient } from "./queue-client";

const PREFETCH_COUNT = 2;
/** Lets the displayed photo paint before the next ones are decoded. */
const PREFETCH_DELAY_MS = 120;
const FLUSH_TIMEOUT_MS = 3000;

/** The load methods resolve to null at either end. If `signal` aborts, they reject and the position is unchanged. */
export abstract class PhotoSource {
  protected photoIds: number[] = [];
  /** An index into `photoIds`, or its length after the last photo. */
  protected position = -1;

  constructor(private readonly outbox: Outbox) {}

  abstract loadNext(signal: AbortSignal): Promise<LoadedPhoto | null>;

  async loadPrevious(signal: AbortSignal): Promise<LoadedPhoto | null> {
    return this.position > 0 ? this.loadAt(this.position - 1, signal) : null;
  }

  loadCurrent(signal: AbortSignal): Promise<LoadedPhoto> {
    return this.loadAt(this.position, signal);
  }

  protected async loadAt(position: number, signal: AbortSignal): Promise<LoadedPhoto> {
    const photoId = this.photoIds[position];
    await this.waitUntilSent(photoId);
    const loadedPhoto = await loadPhoto(await fetchWorkspace(photoId));
    signal.throwIfAborted();
    this.position = position;
    return loadedPhoto;
  }

  /** The server's copy of a photo is outdated while the outbox has an entry for it. */
  private async waitUntilSent(photoId: number): Promise<void> {
    if (!this.outbox.getPendingPhotoIds().includes(photoId)) return;
    const isFlushed = await Promise.race([this.outbox.flush(), sleep(FLUSH_TIMEOUT_MS)]);
    if (!isFlushed && this.outbox.getPendingPhotoIds().includes(photoId)) {
      throw new ApiError(0, "offline", "That photo opens once your changes to it have reached the server.");
    }
  }
}

export class QueuePhotoSource extends PhotoSource {
  private prefetched: LoadedPhoto[] = [];
  private pendingPrefetch: Promise<void> | null = null;
  /** Photos that changed during the pending prefetch, whose response may predate the change. */
  private readonly invalidatedIds = new Set<number>();

  constructor(
    outbox: Outbox,
    private readonly queue: QueueClient,
  ) {
    super(outbox);
  }

  get prefetchedIds(): number[] {
    return this.prefetched.map(({ workspace }) => workspace.photo.id);
  }

  async loadNext(signal: AbortSignal): Promise<LoadedPhoto | null> {
    if (this.position + 1 < this.photoIds.length) return this.loadAt(this.position + 1, signal);
    if (!this.prefetched.length) await this.pendingPrefetch?.catch(() => undefined);
    if (!this.prefetched.length) await this.prefetch(1);
    signal.throwIfAborted();
    const loadedPhoto = this.prefetched.shift() ?? null;
    this.position = this.photoIds.length;
    if (loadedPhoto) {
      this.photoIds.push(loadedPhoto.workspace.photo.id);
      // After a failure, the next `loadNext` repeats the request and reports the error.
      setTimeout(() => void this.prefetch(PREFETCH_COUNT).catch(() => undefined), PREFETCH_DELAY_MS);
    }
    return loadedPhoto;
  }

  /** Drops the prefetched copy of a photo that has changed on the server. */
  invalidatePhoto(photoId: number): void {
    this.invalidatedIds.add(photoId);
    if (!this.prefetchedIds.includes(photoId)) return;
    this.prefetched = this.prefetched.filter(({ workspace }) => workspace.photo.id !== photoId);
    this.queue.unansweredIds.delete(photoId);
  }

  private prefetch(targetCount: number): Promise<void> {
    this.pendingPrefetch ??= this.leaseAndLoad(targetCount - this.prefetched.length).finally(() => {
      this.pendingPrefetch = null;
    });
    return this.pendingPrefetch;
  }

  private async leaseAndLoad(count: number): Promise<void> {
    if (count < 1) return;
    this.invalidatedIds.clear();
    const workspaces = await this.queue.leasePhotos(count);
    try {
      this.prefetched.push(...(await Promise.all(workspaces.map(loadPhoto))));
    } catch (error) {
      for (const { photo } of workspaces) this.queue.unansweredIds.delete(photo.id);
      throw error;
    }
    const staleIds = this.prefetchedIds.filter((photoId) => this.invalidatedIds.has(photoId));
    for (const photoId of staleIds) this.invalidatePhoto(photoId);
    await this.leaseAndLoad(staleIds.length);
  }
}

export class ListPhotoSource extends PhotoSource {
  constructor(outbox: Outbox, firstPhotoId: number) {
    super(outbox);
    const browsedIds = JSON.parse(sessionStorage.getItem("gusset-browsed") ?? "[]") as number[];
    this.photoIds = browsedIds.includes(firstPhotoId) ? browsedIds : [firstPhotoId];
    this.position = this.photoIds.indexOf(firstPhotoId) - 1;
  }

  get positionText(): string {
    return this.photoIds.length > 1 ? `${this.position + 1} of ${this.photoIds.length}` : "";
  }

  async loadNext(signal: AbortSignal): Promise<LoadedPhoto | null> {
    if (this.position + 1 < this.photoIds.length) return this.loadAt(this.position + 1, signal);
    this.position = this.photoIds.length;
    return null;
  }

  protected override async loadAt(position: number, signal: AbortSignal): Promise<LoadedPhoto> {
    const loadedPhoto = await super.loadAt(position, signal);
    history.replaceState(null, "", `/photos/${this.photoIds[position]}/edit/`);
    return loadedPhoto;
  }
}
