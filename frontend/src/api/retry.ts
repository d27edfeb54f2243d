import pRetry from "p-retry";
import { ApiError } from "./client";

export const RETRY_DELAY_MS = 2000;

/** Retries `request` every RETRY_DELAY_MS while it rejects with a retryable ApiError. Calls `onRetry` before each delay. */
export function retryRequest<TResponse>(
  request: () => Promise<TResponse>,
  onRetry: (message: string, error: ApiError) => void,
): Promise<TResponse> {
  return pRetry(request, {
    retries: Infinity,
    factor: 1,
    minTimeout: RETRY_DELAY_MS,
    shouldRetry({ error }) {
      if (!(error instanceof ApiError && error.isRetryable)) return false;
      onRetry(
        error.isSignedOut ? "You are signed out. Sign in again in another tab." : `${error.message} Trying again…`,
        error,
      );
      return true;
    },
  });
}
