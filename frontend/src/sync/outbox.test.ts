import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { SerializedDocument } from "../api/types";
import { Outbox } from "./outbox";
import type { RejectionHandler, SaveStatus } from "./outbox";

const METADATA = { photo: 5, name: "a.jpg", revision: 0 };
const WORK: SerializedDocument = { regions: [], handmade: [], proposal: null, base: null, seconds: 1, actions: 1 };

let userId = 0;
let requests: { method: string; url: string; body?: Record<string, unknown> }[];
let respond: (body?: Record<string, unknown>) => Promise<Response>;

const respondOk = (): Promise<Response> => Promise.resolve(new Response(null, { status: 204 }));
const respondOffline = (): Promise<Response> => Promise.reject(new TypeError("Failed to fetch"));
const respondConflict = (): Promise<Response> =>
  Promise.resolve(Response.json({ code: "draft_conflict", detail: "Changed" }, { status: 409 }));

function createOutbox(onRejected: RejectionHandler = vi.fn()): { outbox: Outbox; statuses: SaveStatus[] } {
  const outbox = new Outbox(onRejected);
  const statuses: SaveStatus[] = [];
  outbox.onStatusChange = (status) => statuses.push(status);
  return { outbox, statuses };
}

/** Stores an entry in the format of Gusset 0.2.0. */
function storeReleasedEntry(fields: string): void {
  const envelope = '"photo":5,"name":"a.jpg","revision":2,"writer":"old","sequence":7,"written":1700000000000';
  localStorage.setItem(`gusset:${userId}:5:old`, `{${envelope},${fields}}`);
}

beforeEach(() => {
  requests = [];
  respond = respondOk;
  sessionStorage.clear();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  vi.stubGlobal("localStorage", sessionStorage); // Node's sessionStorage needs no backing file.
  vi.stubGlobal("addEventListener", vi.fn());
  vi.stubGlobal("navigator", { onLine: true });
  vi.stubGlobal("document", { cookie: "", body: { dataset: { user: String(++userId) } } });
  vi.stubGlobal("fetch", (url: string, options: { method: string; body?: string }) => {
    const body = options.body ? (JSON.parse(options.body) as Record<string, unknown>) : undefined;
    requests.push({ method: options.method, url, body });
    return respond(body);
  });
});

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test("only the latest draft of a photo is sent", async () => {
  const { outbox, statuses } = createOutbox();
  outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
  outbox.enqueueMessage(METADATA, { kind: "draft", work: { ...WORK, actions: 2 } });
  await outbox.flush();
  expect(requests).toMatchObject([{ body: { work: { actions: 2 }, sequence: 2 } }]);
  expect(statuses.at(-1)).toBe("saved");
});

test("a draft enqueued during a request stays unsent", async () => {
  const { outbox, statuses } = createOutbox();
  respond = () => {
    outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
    return respondOk();
  };
  outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
  await outbox.flush();
  expect(outbox.getPendingPhotoIds()).toEqual([5]);
  expect(statuses).not.toContain("saved");
});

test("a failed submission is retried with the same key", async () => {
  const { outbox } = createOutbox();
  respond = respondOffline;
  outbox.enqueueMessage(METADATA, { kind: "submit", work: WORK, approve: false });
  await outbox.flush();
  respond = respondOk;
  await vi.runAllTimersAsync();
  expect(requests).toEqual([requests[0], requests[0]]);
  expect(outbox.getPendingPhotoIds()).toEqual([]);
});

test("the status stays offline during further edits", async () => {
  const { outbox, statuses } = createOutbox();
  respond = respondOffline;
  outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
  await outbox.flush();
  outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
  expect(statuses).toEqual(["saving", "offline", "offline"]);
});

test("a request without a response is reported as stalled", async () => {
  const { outbox, statuses } = createOutbox();
  respond = () => new Promise(() => undefined);
  outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
  await vi.advanceTimersByTimeAsync(6000);
  expect(statuses.at(-1)).toBe("stalled");
});

test("an entry over the storage quota is reported and still sent", async () => {
  const setItem = (): never => {
    throw new Error("QuotaExceededError");
  };
  vi.stubGlobal("localStorage", { setItem, getItem: () => null, removeItem: vi.fn() });
  const { outbox, statuses } = createOutbox();
  respond = respondOffline;
  outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
  await outbox.flush();
  respond = respondOk;
  await outbox.flush();
  expect(requests).toHaveLength(2);
  expect(statuses).toEqual(["saving", "storage-full", "saved"]);
});

test("a rejected entry is replaced by the handler's result", async () => {
  const { outbox } = createOutbox((entry) => Promise.resolve({ ...entry, revision: 3 }));
  respond = (body) => (body?.revision === 3 ? respondOk() : respondConflict());
  outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
  await outbox.flush();
  expect(requests.map(({ body }) => body?.revision)).toEqual([0, 3]);
  expect(outbox.getPendingPhotoIds()).toEqual([]);
});

test("a rejected entry of another open tab is left to that tab", async () => {
  const onRejected = vi.fn();
  respond = respondConflict;
  createOutbox().outbox.enqueueMessage(METADATA, { kind: "draft", work: WORK });
  const { outbox } = createOutbox(onRejected);
  await outbox.flush();
  expect(onRejected).not.toHaveBeenCalled();
  expect(outbox.getPendingPhotoIds()).toEqual([5]);
});

test("a rejected entry of a closed tab is passed to the handler", async () => {
  const onRejected = vi.fn<RejectionHandler>().mockResolvedValue(null);
  respond = respondConflict;
  storeReleasedEntry(`"kind":"draft","work":${JSON.stringify(WORK)}`);
  void createOutbox(onRejected).outbox.flush();
  await vi.waitFor(() => expect(onRejected).toHaveBeenCalledWith(expect.anything(), expect.anything(), false), 3000);
});

test("another user's entries are not sent", async () => {
  localStorage.setItem(`gusset:${userId}0:5:old`, '{"kind":"skip","photo":5,"writer":"old","sequence":1}');
  await createOutbox().outbox.flush();
  expect(requests).toEqual([]);
});

const RELEASED_WORK =
  '{"regions":[{"label":2,"polygons":[[[[0,0],[9,0],[9,9]]]]}],"handmade":[],"proposal":4,"base":null,"seconds":8,"actions":3}';
const releasedWork = JSON.parse(RELEASED_WORK) as object;
const draftRequest = {
  method: "PUT",
  url: "/api/v1/photos/5/draft/",
  body: { work: releasedWork, revision: 2, writer: "old", sequence: 7 },
};

test.each([
  ["draft", `"work":${RELEASED_WORK}`, [draftRequest]],
  ["skip", `"work":${RELEASED_WORK}`, [draftRequest, { method: "POST", url: "/api/v1/photos/5/skip/" }]],
  [
    "submit",
    `"work":${RELEASED_WORK},"approve":true`,
    [{ url: "/api/v1/photos/5/annotations/", body: { ...releasedWork, approve: true, revision: 2, key: "old-7" } }],
  ],
  [
    "tag",
    '"tag":2,"base":1,"proposal":4,"seconds":3,"approve":false',
    [{ url: "/api/v1/photos/5/annotations/", body: { tag: 2, base: 1, proposal: 4, seconds: 3, key: "old-7" } }],
  ],
  [
    "review",
    '"annotation":9,"verdict":"returned","note":"Redo","pins":[{"x":1,"y":2,"text":"Here"}]',
    [{ url: "/api/v1/annotations/9/review/", body: { verdict: "returned", note: "Redo", pins: [{ text: "Here" }] } }],
  ],
])("a %s stored by 0.2.0 is sent", async (kind, fields, expectedRequests) => {
  storeReleasedEntry(`"kind":"${kind}",${fields}`);
  await createOutbox().outbox.flush();
  expect(requests).toMatchObject(expectedRequests);
  expect(localStorage).toHaveLength(0);
});
