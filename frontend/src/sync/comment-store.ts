/** A reviewer's unsent note and pinned comments, by annotation. */

import { getUserId } from "../api/client";
import type { ReviewRequest } from "../api/types";
import { readStoredValue, writeStoredValue } from "./local-storage";

type UnsentComments = Pick<ReviewRequest, "note" | "pins">;

function getStorageKey(annotationId: number): string {
  return `gusset-comments:${getUserId()}:${annotationId}`;
}

export function readUnsentComments(annotationId: number): UnsentComments | null {
  return readStoredValue(getStorageKey(annotationId));
}

export function writeUnsentComments(annotationId: number, comments: UnsentComments | null): void {
  writeStoredValue(getStorageKey(annotationId), comments);
}
