/** The size of the queue, and why its remaining photos are not available to this user. */

import { getErrorMessage } from "../../api/client";
import type { EditorConfig } from "../../api/types";
import { createElement, getElementById, setChildren, showToast } from "../../dom";
import type { QueueClient } from "../queue-client";

export function mountQueueStatus(config: EditorConfig, queue: QueueClient): void {
  const heading = getElementById("empty-queue-heading");
  const emptyHeading = heading.textContent;
  const restoreButton = getElementById("restore-skipped");
  const reservedReason =
    config.mode === "review"
      ? "Drawn by you from scratch, for another engineer to approve"
      : "Assigned to someone else";

  restoreButton.onclick = () => queue.restoreSkippedPhotos().catch((error) => showToast(getErrorMessage(error)));
  queue.onSizeChange = (size) => {
    getElementById("queue-size").textContent = size === null ? "" : `${size.toLocaleString()} in the queue`;
  };
  queue.onEmptyPage = ({ left, skipped, leased, reserved }) => {
    const skippedCount = Math.min(skipped + queue.unansweredIds.size, left - leased - reserved);
    const reasons: [string, number][] = [
      ["Open in a colleague's editor", leased],
      [reservedReason, reserved],
      ["Skipped by you", skippedCount],
    ];
    const lines = reasons.flatMap(([reason, count]) =>
      count > 0 ? [createElement("p", {}, `${reason}: ${count.toLocaleString()}`)] : [],
    );
    heading.textContent = lines.length ? "No photo is available to you right now" : emptyHeading;
    setChildren(getElementById("unavailable-reasons"), ...lines);
    restoreButton.hidden = skippedCount <= 0;
  };
}
