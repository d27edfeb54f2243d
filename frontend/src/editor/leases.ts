/** A lease keeps a photo out of other users' queues. Failed requests are ignored, because a lease expires by itself. */

import { sendRequest } from "../api/client";

export const LEASE_RENEWAL_INTERVAL_MS = 3 * 60_000;
export const MAX_LEASE_IDLE_SECONDS = 15 * 60;

function sendLeaseRequests(method: "PUT" | "DELETE", photoIds: number[]): void {
  for (const photoId of photoIds) {
    sendRequest(method, `photos/${photoId}/hold/`, undefined, { keepalive: true }).catch(() => undefined);
  }
}

export function renewLeases(photoIds: number[]): void {
  sendLeaseRequests("PUT", photoIds);
}

export function releaseLeases(photoIds: number[]): void {
  sendLeaseRequests("DELETE", photoIds);
}
