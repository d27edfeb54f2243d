/** Client for the REST API. */

/** The `ApiError.status` of a request that got no valid response. */
const NO_RESPONSE = 0;
const RETRYABLE_STATUSES = [NO_RESPONSE, 408, 429];
const TIMEOUT_MS = 60_000;
const CACHE_KEY_LENGTH = 12;

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }

  get isSignedOut(): boolean {
    return this.status === 401 || this.code === "permission_denied";
  }

  /** Whether the same request may succeed later. */
  get isRetryable(): boolean {
    return this.status >= 500 || RETRYABLE_STATUSES.includes(this.status) || this.isSignedOut;
  }
}

/** Returns the id of the user that the page was rendered for, or "" for an anonymous page. */
export function getUserId(): string {
  return document.body.dataset.user ?? "";
}

/**
 * Sends a request to `path`, relative to `/api/v1/`, and returns the parsed JSON response.
 * A Blob or FormData `body` is sent as is, with no timeout; any other is sent as JSON. Rejects with an ApiError.
 */
export async function sendRequest<TResponse = void>(
  method: string,
  path: string,
  body?: object,
  options: RequestInit = {},
): Promise<TResponse> {
  const isBinary = body instanceof Blob || body instanceof FormData;
  const headers = {
    ...(isBinary ? {} : { "Content-Type": "application/json" }),
    "X-CSRFToken": /gusset_csrf=([^;]+)/.exec(document.cookie)?.[1] ?? "",
    // The server rejects the request if another user has since signed in to this browser.
    "X-Gusset-User": getUserId(),
  };
  const signal = isBinary ? undefined : AbortSignal.timeout(TIMEOUT_MS);
  let response: Response;
  let payload: unknown;
  try {
    const content = isBinary ? body : JSON.stringify(body);
    response = await fetch(`/api/v1/${path}`, { method, headers, body: content, signal, ...options });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    // For example, a captive portal's login page.
    if (response.ok && !isJson && response.status !== 204) throw new Error("Expected a JSON response");
    payload = isJson ? await response.json() : undefined;
  } catch {
    throw new ApiError(NO_RESPONSE, "offline", "The server can't be reached.");
  }
  if (response.ok) return payload as TResponse;
  const { code, detail } = (payload ?? {}) as { code?: string; detail?: string };
  throw new ApiError(response.status, code ?? "error", detail ?? `The server answered ${response.status}.`);
}

/** Returns the URL of a `rendition` such as "preview". The content hash in it makes the response cacheable. */
export function getPhotoUrl(photo: { id: number; digest: string }, rendition: string): string {
  return `/api/v1/photos/${photo.id}/${rendition}/?v=${photo.digest.slice(0, CACHE_KEY_LENGTH)}`;
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
