import { createElement, getElementById, setChildren } from "../dom";
import type { SaveStatus } from "./outbox";

/** "superseded": this tab has nothing unsent, but another tab has since saved the displayed photo. */
type DisplayedStatus = SaveStatus | "superseded";

const STATUS_MESSAGES: Record<DisplayedStatus, string> = {
  saved: "Saved",
  saving: "Saving…",
  offline: "Offline: kept on this device",
  stalled: "No answer from the server: kept on this device",
  "signed-out": "Signed out: kept on this device. ",
  "storage-full": "Not saved, and this browser's storage is full: keep this tab open",
  rejected: "Not saved",
  superseded: "Changed in another tab. ",
};

export function renderSaveStatus(status: DisplayedStatus): void {
  const indicator = getElementById("save-state");
  if (indicator.dataset.status === status) return;
  indicator.dataset.status = status;
  setChildren(
    indicator,
    STATUS_MESSAGES[status],
    status === "signed-out" && createElement("a", { href: "/sign-in/", target: "_blank" }, "Sign in"),
    status === "superseded" && createElement("a", { href: location.href }, "Reload"),
  );
}
