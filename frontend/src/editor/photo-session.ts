import { getUserId } from "../api/client";
import type { SerializedDocument, Workspace } from "../api/types";
import type { AnnotationDocument, Region } from "../document/annotation-document";
import { memoizeByIdentity } from "../geometry/shapes";
import { readStoredValue, writeStoredValue } from "../sync/local-storage";
import type { Message, OutboxEntry } from "../sync/messages";
import type { Outbox } from "../sync/outbox";
import type { Stopwatch } from "./stopwatch";

const MAX_STORED_DURATIONS = 200;

/** The active time on a photo that was left without a submission. */
type StoredDuration = [photoId: number, baseAnnotationId: number | null, seconds: number];

/** Omits `locked`, which annotations don't store. */
const serializeGeometry = memoizeByIdentity((regions: readonly Region[]) =>
  JSON.stringify(regions.map(({ label, polygons, box }) => [label, polygons, Boolean(box)])),
);

/** One visit to one photo: counts its time and edits, and writes its messages to the outbox. */
export class PhotoSession {
  /** Whether a draft was enqueued during this visit. It stays true after the edits are undone. */
  hasEdits = false;
  /** Whether another tab has saved the photo since this one loaded or saved it. */
  isSuperseded = false;
  private isClosed = false;
  private actionCount: number;
  private draftRevision: number;
  private baseAnnotationId: number | null;
  private readonly durationsKey = `gusset-durations:${getUserId()}`;

  constructor(
    readonly workspace: Workspace,
    private readonly outbox: Outbox,
    private readonly stopwatch: Stopwatch,
  ) {
    const { draft, annotation } = workspace;
    this.actionCount = draft?.work.actions ?? 0;
    this.draftRevision = draft?.revision ?? 0;
    this.baseAnnotationId = draft ? draft.work.base : (annotation?.id ?? null);
    const [, , storedSeconds = 0] =
      this.readDurations().find(([photoId, baseId]) => photoId === this.photoId && baseId === this.baseAnnotationId) ??
      [];
    stopwatch.restart(Math.max(storedSeconds, draft?.work.seconds ?? 0));
  }

  get photoId(): number {
    return this.workspace.photo.id;
  }

  get hasDraft(): boolean {
    return this.hasEdits || this.workspace.draft !== null;
  }

  /** Whether submitting `document` would change the latest annotation. */
  isModified({ regions }: AnnotationDocument): boolean {
    const { annotation } = this.workspace;
    if (!annotation) return true;
    return regions !== annotation.regions && serializeGeometry(regions) !== serializeGeometry(annotation.regions);
  }

  serializeDocument({ regions, manualArea, proposalId }: AnnotationDocument): SerializedDocument {
    return {
      regions: [...regions],
      handmade: manualArea,
      proposal: proposalId,
      base: this.baseAnnotationId,
      seconds: this.stopwatch.seconds,
      actions: this.actionCount,
    };
  }

  saveEdit(document: AnnotationDocument): void {
    this.hasEdits = true;
    this.actionCount++;
    this.enqueueMessage({ kind: "draft", work: this.serializeDocument(document) });
  }

  /** Records the time since the last edit. Call when the user leaves the photo without answering. */
  saveDuration(document: AnnotationDocument): void {
    if (this.isClosed) return;
    this.storeDuration(this.stopwatch.seconds);
    if (!this.hasEdits) return;
    // A time update is discarded on a conflict, so it must not replace unsent edits.
    const isTimeUpdate = !this.outbox.hasOwnEntry(this.photoId);
    this.enqueueMessage({ kind: "draft", work: this.serializeDocument(document), isTimeUpdate });
  }

  /** Enqueues the last message of this visit. */
  sendAnswer(message: Message): void {
    this.storeDuration(message.kind === "skip" ? this.stopwatch.seconds : null);
    this.enqueueMessage(message);
    this.close();
  }

  /** Prevents `saveDuration` from saving the document again. */
  close(): void {
    this.isClosed = true;
  }

  /** Continues from `entry`, which resolves a conflict in favor of this visit's document. */
  rebase(entry: OutboxEntry & { kind: "draft" }): void {
    this.draftRevision = entry.revision;
    this.baseAnnotationId = entry.work.base;
  }

  private enqueueMessage(message: Message): void {
    const metadata = { photo: this.photoId, name: this.workspace.photo.name, revision: this.draftRevision };
    this.outbox.enqueueMessage(metadata, message);
  }

  private readDurations(): StoredDuration[] {
    return readStoredValue(this.durationsKey) ?? [];
  }

  private storeDuration(seconds: number | null): void {
    const durations = this.readDurations().filter(([photoId]) => photoId !== this.photoId);
    if (seconds !== null) durations.push([this.photoId, this.baseAnnotationId, seconds]);
    writeStoredValue(this.durationsKey, durations.slice(-MAX_STORED_DURATIONS));
  }
}
