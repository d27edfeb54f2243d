/** Uploads files in chunks. It resumes after a dropped connection, or after a reload if the same files are selected. */

import { getUserId, sendRequest } from "../api/client";
import { retryRequest } from "../api/retry";
import type { components } from "../api/schema";
import type { SelectedFile } from "./file-selection";

const CHUNK_BYTES = 8 * 2 ** 20;
const MAX_BATCH_FILE_COUNT = 100;
const MAX_CONCURRENCY = 4;

type Upload = components["schemas"]["Upload"];

export type ProgressCallback = (sentBytes: number, totalBytes: number, retryMessage?: string) => void;

function computeSignature(files: SelectedFile[], totalBytes: number): string {
  let hash = 0;
  for (const character of files.map(({ path, file }) => [path, file.size, file.lastModified]).join()) {
    hash = (Math.imul(hash, 31) + character.charCodeAt(0)) | 0;
  }
  return `${hash}:${totalBytes}`;
}

async function resumeOrCreateUpload(projectId: number, files: SelectedFile[], totalBytes: number): Promise<Upload> {
  const storageKey = `gusset-upload:${getUserId()}:${projectId}`;
  const signature = computeSignature(files, totalBytes);
  const previous = JSON.parse(localStorage.getItem(storageKey) ?? "{}") as { signature?: string; id?: number };
  const resumed =
    previous.signature === signature && (await sendRequest<Upload>("GET", `uploads/${previous.id}/`).catch(() => null));
  const upload = resumed || (await sendRequest<Upload>("POST", `projects/${projectId}/uploads/`, { size: totalBytes }));
  localStorage.setItem(storageKey, JSON.stringify({ signature, id: upload.id }));
  return upload;
}

/** Groups small files into one request, whose overhead would otherwise dominate. A large file is a batch of its own. */
function createBatches(files: SelectedFile[]): SelectedFile[][] {
  const batches: SelectedFile[][] = [];
  let freeBytes = -1;
  for (const selected of files) {
    if (selected.file.size > freeBytes || batches[batches.length - 1].length === MAX_BATCH_FILE_COUNT) {
      batches.push([]);
      freeBytes = CHUNK_BYTES;
    }
    batches[batches.length - 1].push(selected);
    freeBytes -= selected.file.size;
  }
  return batches;
}

/** `fetch` reports an unreadable file as a network error, which would be retried forever. */
async function checkReadable({ path, file }: SelectedFile): Promise<void> {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(`${path} can't be read. It may have been moved or changed since you chose it.`);
  }
}

/** Uploads `files` to a project, and returns the upload's id. */
export async function uploadFiles(
  projectId: number,
  files: SelectedFile[],
  onProgress: ProgressCallback,
): Promise<number> {
  const totalBytes = files.reduce((sum, { file }) => sum + file.size, 0);
  const upload = await resumeOrCreateUpload(projectId, files, totalBytes);
  const receivedBytes = new Map(Object.entries(upload.files));
  const pendingBatches = createBatches(
    files.filter(({ path, file }) => receivedBytes.get(path) !== file.size),
  ).reverse();
  let sentBytes = Object.values(upload.files).reduce((sum, size) => sum + size, 0);

  async function sendWithRetry(batch: SelectedFile[], byteCount: number, request: () => Promise<void>): Promise<void> {
    await retryRequest(
      () =>
        request().catch(async (error: unknown) => {
          await Promise.all(batch.map(checkReadable));
          throw error;
        }),
      (message) => onProgress(sentBytes, totalBytes, message),
    );
    sentBytes += byteCount;
    onProgress(sentBytes, totalBytes);
  }

  async function sendChunks(selected: SelectedFile): Promise<void> {
    for (let offset = receivedBytes.get(selected.path) ?? 0; offset < selected.file.size; offset += CHUNK_BYTES) {
      const query = new URLSearchParams({ path: selected.path, offset: String(offset) });
      const chunk = selected.file.slice(offset, offset + CHUNK_BYTES, "application/octet-stream");
      await sendWithRetry([selected], chunk.size, () => sendRequest("PUT", `uploads/${upload.id}/?${query}`, chunk));
    }
  }

  async function sendBatch(batch: SelectedFile[]): Promise<void> {
    const form = new FormData();
    let byteCount = 0;
    for (const { path, file } of batch) {
      form.append("paths", path);
      form.append("files", file, "file");
      byteCount += file.size - (receivedBytes.get(path) ?? 0);
    }
    await sendWithRetry(batch, byteCount, () => sendRequest("POST", `uploads/${upload.id}/files/`, form));
  }

  async function runUploadWorker(): Promise<void> {
    try {
      for (let batch = pendingBatches.pop(); batch; batch = pendingBatches.pop()) {
        await (batch[0].file.size > CHUNK_BYTES ? sendChunks(batch[0]) : sendBatch(batch));
      }
    } finally {
      pendingBatches.length = 0; // A failure stops the other workers.
    }
  }

  await Promise.all(Array.from({ length: MAX_CONCURRENCY }, runUploadWorker));
  return upload.id;
}
