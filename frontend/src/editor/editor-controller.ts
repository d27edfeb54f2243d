import type { ApiError } from "../api/client";
import type { EditorConfig, Workspace } from "../api/types";
import { replaceUnlockedRegions } from "../document/annotation-document";
import { clearToast, showToast } from "../dom";
import { loadClickMaps } from "../interactive-segmentation/click-maps";
import { resolveConflict } from "../sync/conflicts";
import { renderSaveStatus } from "../sync/indicator";
import type { Message, OutboxEntry } from "../sync/messages";
import { Outbox } from "../sync/outbox";
import type { SaveStatus } from "../sync/outbox";
import type { Canvas } from "./canvas";
import { createDocumentFromProposal, createInitialDocument } from "./initial-document";
import { AnswerGuard } from "./input-guards";
import { LEASE_RENEWAL_INTERVAL_MS, MAX_LEASE_IDLE_SECONDS, releaseLeases, renewLeases } from "./leases";
import type { LoadedPhoto } from "./photo-loader";
import { PhotoNavigator } from "./photo-navigator";
import { PhotoSession } from "./photo-session";
import { ListPhotoSource, QueuePhotoSource } from "./photo-source";
import { waitForPrefill } from "./prefill-poller";
import { EMPTY_QUEUE_POLL_INTERVAL_MS, QueueClient } from "./queue-client";
import type { EditorState } from "./state";
import { Stopwatch } from "./stopwatch";

/** Connects the editor's state to the server: starts a session for each displayed photo, and saves its edits. */
export class EditorController {
  readonly navigator: PhotoNavigator;
  /** Null if the editor was opened on one photo. */
  readonly queue: QueueClient | null = null;
  readonly source: QueuePhotoSource | ListPhotoSource;
  readonly answerGuard = new AnswerGuard();
  session: PhotoSession | null = null;
  loadedPhoto: LoadedPhoto | null = null;
  /** Why no photo is displayed. Empty after the last photo. */
  loadingMessage = "Loading…";
  private readonly outbox = new Outbox((entry, error, isOwn) => this.onRejected(entry, error, isOwn));
  private readonly stopwatch = new Stopwatch();
  private saveStatus: SaveStatus = "saved";
  private isStarted = false;

  constructor(
    readonly config: EditorConfig,
    private readonly state: EditorState,
    private readonly canvas: Canvas,
  ) {
    if (config.photo) {
      this.source = new ListPhotoSource(this.outbox, config.photo);
    } else {
      this.queue = new QueueClient(config, this.outbox);
      this.source = new QueuePhotoSource(this.outbox, this.queue);
    }
    this.navigator = new PhotoNavigator(this.source, state, (photo, message) => this.displayPhoto(photo, message));
    this.outbox.onStatusChange = (status) => this.setSaveStatus(status);
    this.outbox.onDelivery = (photoId, isOwn) => this.onDelivery(photoId, isOwn);
    canvas.pointers.onPress = () => this.navigator.cancelBrowsing();
    state.onEdit = (previousDocument) => {
      this.navigator.cancelBrowsing();
      this.answerGuard.deactivate();
      canvas.smartTool.onEdit(previousDocument);
      this.session?.saveEdit(state.document);
    };
    addEventListener("pagehide", () => {
      this.leavePhoto();
      releaseLeases(this.prefetchedIds);
    });
  }

  private get prefetchedIds(): number[] {
    return this.source instanceof QueuePhotoSource ? this.source.prefetchedIds : [];
  }

  async start(): Promise<void> {
    // Unsent work from before a reload decides which photo comes first, and what it shows.
    await this.outbox.waitUntilFlushed();
    await this.navigator.replaceWithNext();
    this.isStarted = true;
    setInterval(() => this.renewLeases(), LEASE_RENEWAL_INTERVAL_MS);
    if (this.queue) setInterval(() => document.hidden || this.navigator.pollNext(), EMPTY_QUEUE_POLL_INTERVAL_MS);
  }

  /** Enqueues the answer to the displayed photo, and displays the next. */
  sendAnswer(message: Message): void {
    if (!this.session) return;
    this.session.sendAnswer(message);
    this.invalidatePrefetched(this.session.photoId);
    this.queue?.unansweredIds.delete(this.session.photoId);
    this.session = null;
    void this.navigator.replaceWithNext();
  }

  /** Replaces the unlocked regions with those of a proposal, or with none for null, as one undo step. */
  selectProposal(proposalId: number | null): void {
    const { state } = this;
    const proposal = state.workspace?.proposals.find(({ id }) => id === proposalId);
    const undoHint = this.session?.hasDraft || state.workspace?.annotation ? " Undo goes back." : "";
    const lockHint = state.document.regions.some((region) => region.locked) ? " Locked regions stay." : "";
    state.commit(replaceUnlockedRegions(state.document, createDocumentFromProposal(proposal)));
    showToast(`${proposal ? `Showing ${proposal.name}` : "Starting from blank"}.${lockHint}${undoHint}`);
  }

  private displayPhoto(loadedPhoto: LoadedPhoto | null, loadingMessage = ""): void {
    if (this.loadedPhoto) clearToast();
    this.leavePhoto();
    this.loadedPhoto = loadedPhoto;
    this.loadingMessage = loadingMessage;
    this.session = loadedPhoto && new PhotoSession(loadedPhoto.workspace, this.outbox, this.stopwatch);
    this.setSaveStatus(this.saveStatus);
    if (!loadedPhoto) return this.state.openWorkspace(null);
    const { workspace } = loadedPhoto;
    if (this.isStarted) this.answerGuard.activate();
    this.state.openWorkspace(workspace, createInitialDocument(workspace));
    this.canvas.displayPhoto(loadedPhoto);
    if (!this.queue) this.renewLeases();
    if (!workspace.prefilled) void this.applyLatePrefill(workspace);
  }

  private leavePhoto(): void {
    if (!this.session || !this.config.canEdit) return;
    this.session.saveDuration(this.state.document);
    if (!this.session.hasDraft) releaseLeases([this.session.photoId]);
  }

  private renewLeases(): void {
    if (!this.session || !this.config.canEdit || this.stopwatch.idleSeconds > MAX_LEASE_IDLE_SECONDS) return;
    renewLeases([this.session.photoId, ...this.prefetchedIds]);
  }

  /** Displays a pre-fill that finishes after the photo was opened, unless the user has started on it. */
  private async applyLatePrefill(workspace: Workspace): Promise<void> {
    const { state, canvas } = this;
    if (!(await waitForPrefill(state, workspace))) return;
    const maps = await loadClickMaps(workspace.photo);
    if (this.session?.workspace !== workspace) return;
    canvas.smartTool.setMaps(maps);
    if (!workspace.proposals.length || workspace.annotation) return;
    if (this.session.hasDraft || canvas.pointers.wasPressed) {
      showToast("The pre-fill is ready. Press M to use it.");
    } else {
      this.answerGuard.activate();
      state.openWorkspace(workspace, createInitialDocument(workspace));
    }
  }

  private setSaveStatus(status: SaveStatus): void {
    this.saveStatus = status;
    renderSaveStatus(status === "saved" && this.session?.isSuperseded ? "superseded" : status);
  }

  private invalidatePrefetched(photoId: number): void {
    if (this.source instanceof QueuePhotoSource) this.source.invalidatePhoto(photoId);
  }

  private onDelivery(photoId: number, isOwn: boolean): void {
    this.invalidatePrefetched(photoId);
    if (this.session?.photoId === photoId) {
      this.session.isSuperseded = !isOwn;
      this.setSaveStatus(this.saveStatus);
    } else {
      this.queue?.scheduleSizeRefresh();
    }
  }

  private async onRejected(entry: OutboxEntry, error: ApiError, isOwn: boolean): Promise<OutboxEntry | null> {
    // Leaving the photo during the prompt would enqueue the document again, and override the choice.
    this.navigator.cancelBrowsing();
    const replacement = await resolveConflict(entry, error, isOwn);
    if (isOwn && this.session?.photoId === entry.photo) {
      if (replacement?.kind === "draft") {
        this.session.rebase(replacement);
      } else {
        this.session.close();
        void this.navigator.reloadPhoto();
      }
    }
    return replacement;
  }
}
