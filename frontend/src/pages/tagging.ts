/** The page of a tag project, on which suggested tags are confirmed or changed in batches. */

import { getErrorMessage } from "../api/client";
import { retryRequest } from "../api/retry";
import type { EditorConfig, Workspace } from "../api/types";
import { getElementById, queryAll, readPageConfig, showToast } from "../dom";
import { AnswerGuard, blockRetargetedDoubleClicks } from "../editor/input-guards";
import { LEASE_RENEWAL_INTERVAL_MS, MAX_LEASE_IDLE_SECONDS, releaseLeases, renewLeases } from "../editor/leases";
import { mountQueueStatus } from "../editor/panels/queue-status";
import { bindReturnDialog } from "../editor/panels/return-dialog";
import { fetchWorkspace } from "../editor/photo-loader";
import { EMPTY_QUEUE_POLL_INTERVAL_MS, QueueClient } from "../editor/queue-client";
import { Stopwatch } from "../editor/stopwatch";
import { TagGrid } from "../editor/tag-grid";
import type { Tile } from "../editor/tag-grid";
import { resolveConflict } from "../sync/conflicts";
import { renderSaveStatus } from "../sync/indicator";
import type { Message } from "../sync/messages";
import { Outbox } from "../sync/outbox";

const PAGE_SIZE = 24;

const config = readPageConfig<EditorConfig>();
const outbox = new Outbox(resolveConflict);
const queue = config.photo ? null : new QueueClient(config, outbox);
const grid = new TagGrid(config);
const stopwatch = new Stopwatch();
const answerGuard = new AnswerGuard();
const confirmButton = getElementById<HTMLButtonElement>("confirm");
const returnButton = getElementById<HTMLButtonElement>("return");
const returnDialog = getElementById<HTMLDialogElement>("return-dialog");
let loadedPageCount = 0;
let isLoading = false;

const getPhotoId = ({ workspace }: Tile): number => workspace.photo.id;
const getTaggedTiles = (): Tile[] => grid.tiles.filter(({ tag }) => tag);

function getReturnableTiles(): Tile[] {
  return [...grid.selection].filter(
    ({ workspace: { annotation } }) => annotation && annotation.review?.verdict !== "returned",
  );
}

async function fetchPage(): Promise<Workspace[]> {
  if (queue) return queue.leasePhotos(PAGE_SIZE);
  return config.photo && !loadedPageCount ? [await fetchWorkspace(config.photo)] : [];
}

async function loadNextPage(): Promise<void> {
  if (isLoading) return;
  isLoading = true;
  grid.setWorkspaces([]);
  try {
    grid.setWorkspaces(await retryRequest(fetchPage, (message) => showToast(message)));
    getElementById("empty-queue").hidden = grid.tiles.length > 0;
    getElementById("no-prefill").textContent = grid.tiles.find(({ tag }) => !tag)?.workspace.no_prefill ?? "";
    if (loadedPageCount++) answerGuard.activate();
    stopwatch.restart();
  } catch (error) {
    showToast(getErrorMessage(error));
  }
  isLoading = false;
}

/** Returns what confirms the tile's tag or, with `returnNote`, returns it. Null if that would change nothing. */
function createMessage({ workspace, tag }: Tile, seconds: number, returnNote?: string): Message | null {
  const { annotation, proposals } = workspace;
  const review = returnNote ? { verdict: "returned" as const, note: returnNote, pins: [] } : undefined;
  const isReviewing = config.canReview && annotation !== null && !annotation.review;
  if (annotation && tag === annotation.tag) {
    if (isReviewing) {
      return { kind: "review", annotation: annotation.id, verdict: "approved", note: "", pins: [], ...review };
    }
    if (!review && annotation.review?.verdict !== "returned") return null;
  }
  const base = annotation?.id ?? null;
  const proposal = proposals[0]?.id ?? null;
  return { kind: "tag", tag: tag as number, base, proposal, seconds, approve: isReviewing && !review, review };
}

function answerTiles(tiles: Tile[], returnNote?: string): void {
  const secondsPerTile = stopwatch.seconds / tiles.length;
  for (const tile of tiles) {
    const { id, name } = tile.workspace.photo;
    const message = createMessage(tile, secondsPerTile, returnNote);
    if (message) outbox.enqueueMessage({ photo: id, name, revision: 0 }, message);
  }
  removeTiles(tiles);
}

function removeTiles(tiles: Tile[]): void {
  for (const tile of tiles) queue?.unansweredIds.delete(getPhotoId(tile));
  grid.removeTiles(tiles);
}

function confirmPage(): void {
  const taggedTiles = getTaggedTiles();
  if (!taggedTiles.length || answerGuard.isActive) return;
  answerTiles(taggedTiles);
  releaseLeases(grid.tiles.map(getPhotoId));
  void loadNextPage();
}

function setTag(tag: number): void {
  answerGuard.deactivate();
  grid.setTag(tag);
}

function onKeyDown(event: KeyboardEvent): void {
  if (document.querySelector("dialog[open]") || !config.canEdit) return;
  const { key } = event;
  const hasCtrl = event.ctrlKey || event.metaKey;
  if (hasCtrl && key === "Enter") {
    if (!event.repeat) confirmPage();
  } else if (hasCtrl && key.toLowerCase() === "a") {
    if (!event.repeat) grid.toggleAll();
  } else if (!hasCtrl && config.scheme.labels[Number(key) - 1]) {
    if (!event.repeat) setTag(Number(key));
  } else if (key.startsWith("Arrow") && !event.altKey) {
    grid.moveFocus(key);
  } else {
    return;
  }
  event.preventDefault();
}

const noteInput = bindReturnDialog((note) => {
  answerTiles(getReturnableTiles(), note);
  noteInput.value = "";
  answerGuard.activate();
  if (!grid.tiles.length) void loadNextPage();
});
noteInput.required = true;

grid.onChange = () => {
  const taggedCount = getTaggedTiles().length;
  const verb = config.mode === "review" ? "Approve" : "Confirm";
  getElementById("confirm-text").textContent = `${verb} ${taggedCount} tagged`;
  confirmButton.disabled = !taggedCount || !config.canEdit;
  const returnableTiles = getReturnableTiles();
  returnButton.disabled = !returnableTiles.length;
  const isApproved = returnableTiles.some(({ workspace }) => workspace.annotation?.review);
  for (const warning of queryAll("[data-when=approved]")) warning.hidden = !isApproved;
  returnButton.textContent = isApproved ? "Withdraw approval" : "Return selected";
};
outbox.onStatusChange = renderSaveStatus;
outbox.onDelivery = (photoId, isOwn) => {
  queue?.scheduleSizeRefresh();
  const answeredTiles = grid.tiles.filter((tile) => !isOwn && getPhotoId(tile) === photoId);
  if (!answeredTiles.length) return;
  removeTiles(answeredTiles);
  if (!grid.tiles.length) void loadNextPage();
};
addEventListener("keydown", onKeyDown);
for (const button of queryAll("[data-tag]")) button.onclick = () => setTag(Number(button.dataset.tag));
confirmButton.onclick = confirmPage;
returnButton.onclick = () => returnDialog.showModal();
getElementById("select-all").onclick = () => grid.toggleAll();
blockRetargetedDoubleClicks();
if (queue) {
  mountQueueStatus(config, queue);
  addEventListener("pagehide", () => releaseLeases(grid.tiles.map(getPhotoId)));
  setInterval(() => {
    if (stopwatch.idleSeconds < MAX_LEASE_IDLE_SECONDS) renewLeases(grid.tiles.map(getPhotoId));
  }, LEASE_RENEWAL_INTERVAL_MS);
}
await outbox.waitUntilFlushed();
await loadNextPage();
if (queue) setInterval(() => document.hidden || grid.tiles.length || void loadNextPage(), EMPTY_QUEUE_POLL_INTERVAL_MS);
