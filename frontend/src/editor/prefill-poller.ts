import type { Workspace } from "../api/types";
import { sleep } from "../dom";
import { fetchWorkspace } from "./photo-loader";
import type { EditorState } from "./state";

const POLL_INTERVAL_MS = 1500;

/**
 * Updates the pre-fill fields of `workspace` until the worker has processed its photo, and then resolves to true.
 * Resolves to false if another photo is displayed first.
 */
export async function waitForPrefill(state: EditorState, workspace: Workspace): Promise<boolean> {
  while (state.workspace === workspace) {
    const update = await fetchWorkspace(workspace.photo.id).catch(() => null);
    if (update && state.workspace === workspace) {
      const { proposals, prefilled, no_prefill, reason, look_for } = update;
      Object.assign(workspace, { proposals, prefilled, no_prefill, reason, look_for });
      state.emitChange("proposals");
      if (prefilled) return true;
    }
    await sleep(POLL_INTERVAL_MS);
  }
  return false;
}
