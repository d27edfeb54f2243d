import type { Region } from "../document/annotation-document";
import { findIntersectingRegions, toggleLock } from "../document/selection";
import { createButton, showToast } from "../dom";
import type { Shape } from "../geometry/shapes";
import type { EditorState } from "./state";

/** If any of `targets` is locked, says that it was not changed and offers to unlock it. Returns whether one is. */
export function reportLockedRegions(state: EditorState, targets: Iterable<Region>): boolean {
  const lockedRegions = new Set([...targets].filter((region) => region.locked));
  if (!lockedRegions.size) return false;
  const unlockButton = createButton("Unlock", () => {
    if (state.document.regions.some((region) => lockedRegions.has(region))) {
      state.commit(toggleLock(state.document, lockedRegions));
    }
  });
  const subject = lockedRegions.size === 1 ? "This region is" : `${lockedRegions.size} regions are`;
  showToast(`${subject} locked, and can't be changed.`, unlockButton);
  return true;
}

/** Calls `reportLockedRegions` with the regions that intersect `area`. */
export function reportLockedArea(state: EditorState, area: Shape): boolean {
  const lockedRegions = state.document.regions.filter((region) => region.locked && !region.box);
  return reportLockedRegions(state, findIntersectingRegions(lockedRegions, area));
}
