/** What the outbox stores, and the requests that it becomes. Property names are a storage format: never rename them. */

import { sendRequest } from "../api/client";
import type { ReviewRequest, SerializedDocument } from "../api/types";

interface SubmissionOptions {
  approve: boolean;
  /** The submitter's own review of the new revision. */
  review?: ReviewRequest;
}

/** The optional `work` of a skip or a review is saved as the draft first, because the message replaces a pending draft. */
export type Message =
  | { kind: "draft"; work: SerializedDocument; /** Only `work.seconds` changed. */ isTimeUpdate?: boolean }
  | { kind: "skip"; work?: SerializedDocument }
  | ({ kind: "review"; annotation: number; work?: SerializedDocument } & ReviewRequest)
  | ({ kind: "submit"; work: SerializedDocument } & SubmissionOptions)
  | ({ kind: "tag"; tag: number; base: number | null; proposal: number | null; seconds: number } & SubmissionOptions);

export interface EntryMetadata {
  /** The photo's id. */
  photo: number;
  /** The photo's file name, for error messages. */
  name: string;
  /** The draft revision that the tab loaded. */
  revision: number;
}

export type OutboxEntry = Message &
  EntryMetadata & {
    /** The id of the tab that created the entry. */
    writer: string;
    /** Increases with each entry of that tab. */
    sequence: number;
    /** Milliseconds since the epoch. */
    written: number;
  };

export function isTimeUpdate(entry: OutboxEntry): boolean {
  return entry.kind === "draft" && Boolean(entry.isTimeUpdate);
}

/** Sends the requests of `entry`. All of them are idempotent. */
export async function sendEntry(entry: OutboxEntry): Promise<void> {
  const { revision, writer, sequence } = entry;
  const photoPath = `photos/${entry.photo}`;
  const key = `${writer}-${sequence}`;
  if (entry.kind === "submit") {
    const { work, approve, review } = entry;
    return sendRequest("POST", `${photoPath}/annotations/`, { ...work, approve, review, revision, writer, key });
  }
  if (entry.kind === "tag") {
    const { tag, base, proposal, seconds, approve, review } = entry;
    const submission = { tag, base, proposal, seconds, actions: 1, approve, review, revision, writer, key };
    return sendRequest("POST", `${photoPath}/annotations/`, submission);
  }
  if (entry.work) await sendRequest("PUT", `${photoPath}/draft/`, { work: entry.work, revision, writer, sequence });
  if (entry.kind === "skip") await sendRequest("POST", `${photoPath}/skip/`);
  if (entry.kind === "review") {
    const { verdict, note, pins } = entry;
    await sendRequest("POST", `annotations/${entry.annotation}/review/`, { verdict, note, pins });
  }
}
