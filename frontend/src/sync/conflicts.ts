/** Prompts the user about an entry that the server rejected. No entry is discarded without that prompt. */

import { sendRequest } from "../api/client";
import type { ApiError } from "../api/client";
import type { Workspace } from "../api/types";
import { showChoiceDialog } from "../dom";
import { writeUnsentComments } from "./comment-store";
import type { OutboxEntry } from "./messages";

/** Resolves to the entry to send instead of `entry`, or to null. `isOwn` is false for an entry of a closed tab. */
export async function resolveConflict(
  entry: OutboxEntry,
  error: ApiError,
  isOwn: boolean,
): Promise<OutboxEntry | null> {
  // A review is of one exact annotation, so it can't be rebased onto a newer one.
  const isStale = error.code === "draft_conflict" || (error.code === "newer_annotation" && entry.kind !== "review");
  if (isStale) return resolveStaleEntry(entry, error, isOwn);
  if (entry.kind === "submit" && error.status !== 404) {
    await showChoiceDialog(`${entry.name} was not submitted`, `${error.message} Your work is kept as a draft.`, ["OK"]);
    if (entry.review && entry.work.base) writeUnsentComments(entry.work.base, entry.review);
    return { ...entry, kind: "draft" };
  }
  const choices = ["Try again", "Discard this change"];
  return (await showChoiceDialog(`${entry.name} could not be saved`, error.message, choices)) === 0 ? entry : null;
}

async function resolveStaleEntry(entry: OutboxEntry, error: ApiError, isOwn: boolean): Promise<OutboxEntry | null> {
  const title = `${entry.name} was changed elsewhere`;
  const closedTabNote = `A tab that was closed or reloaded left unsent work from ${new Date(entry.written).toLocaleString()}.`;
  const choiceIndex = isOwn
    ? await showChoiceDialog(title, error.message, ["Keep mine", "Use the other"])
    : await showChoiceDialog(title, `${closedTabNote} ${error.message}`, ["Keep the unsent work", "Discard it"]);
  const { draft, annotation } = await sendRequest<Workspace>("GET", `photos/${entry.photo}/workspace/`);
  if (choiceIndex === 0) return rebaseEntry(entry, draft?.revision ?? 0, annotation?.id ?? null);
  // An earlier save of the discarded work would otherwise open instead of the newer annotation.
  const isEarlierSave = draft && (draft.writer === entry.writer || draft.revision === entry.revision);
  if (isEarlierSave && draft.work.base !== (annotation?.id ?? null)) {
    await sendRequest("DELETE", `photos/${entry.photo}/draft/`);
  }
  return entry.kind === "skip" ? { ...entry, work: undefined } : null;
}

function rebaseEntry(entry: OutboxEntry, revision: number, base: number | null): OutboxEntry {
  if (entry.kind === "tag") return { ...entry, revision, base };
  return entry.work ? { ...entry, revision, work: { ...entry.work, base } } : entry;
}
