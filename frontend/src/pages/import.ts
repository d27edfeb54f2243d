/** Upload, preview and import; and correcting an earlier import's directory levels. */

import { getErrorMessage, sendRequest } from "../api/client";
import { retryRequest } from "../api/retry";
import type { components } from "../api/schema";
import type { Job } from "../api/types";
import { createElement, getElementById, isRepeatedClick, queryAll, readPageConfig, setChildren, sleep } from "../dom";
import { getPathPattern, renderAssetPanel } from "../upload/asset-panel";
import type { AssetSummary } from "../upload/asset-panel";
import { getClassMapping, renderClassTable, setClassTableDisabled } from "../upload/class-table";
import { getDroppedFiles, getInputFiles } from "../upload/file-selection";
import type { SelectedFile } from "../upload/file-selection";
import { uploadFiles } from "../upload/uploader";

const POLL_INTERVAL_MS = 200;
const VIDEO_OR_ZIP = /\.(mp4|mov|m4v|zip)$/i;

type Step = "select" | "working" | "preview" | "done" | "correct";

interface Notice {
  file: string;
  message: string;
  level: string;
}

/** An import job's result. If class names need mapping, it has only `names` and `summary`. */
interface ImportResult {
  summary: string;
  names?: string[];
  photos?: number;
  repeats?: number;
  all_clean?: boolean;
  splits?: Record<string, number>;
  classes?: Record<string, number>;
  assets?: AssetSummary;
  notices?: Notice[];
}

const config = readPageConfig<{ project: number; labels: string[] }>();
const correctedJobId = new URLSearchParams(location.search).get("job");
const form = getElementById<HTMLFormElement>("options");
const submitButton = getElementById<HTMLButtonElement>("submit-import");
const previewButton = getElementById("preview-again");
const cleanCheckbox = getElementById<HTMLInputElement>("confirm-clean");
let uploadId = 0;
let hasPreview = false;
let isAllClean = false;
let correctionSequence = 0;

function showStep(step: Step): void {
  for (const element of queryAll("[data-step]")) element.hidden = !element.dataset.step?.split(" ").includes(step);
}

function showProgress(fraction: number, text: string): void {
  getElementById<HTMLProgressElement>("progress-bar").value = fraction;
  getElementById("progress-text").textContent = text;
}

/** Shows progress while `task` runs. If it fails, shows the error and `fallbackStep`. */
async function runTask(fallbackStep: Step, task: () => Promise<void>): Promise<void> {
  getElementById("failure").textContent = "";
  showStep("working");
  try {
    await task();
  } catch (error) {
    getElementById("failure").textContent = getErrorMessage(error);
    showStep(fallbackStep);
  }
}

async function runImportJob(isPreview: boolean): Promise<ImportResult> {
  const fields = new FormData(form);
  let job = await sendRequest<Job>("POST", `uploads/${uploadId}/import/`, {
    labels: fields.get("labels"),
    split: fields.get("split") || null,
    frame_interval: fields.get("frame_interval") || null,
    folders: getPathPattern(),
    mapping: getClassMapping(),
    preview: isPreview,
  });
  while (job.state === "queued" || job.state === "running") {
    const { id, progress, state, message } = job;
    const activity = isPreview ? "Checking" : "Importing";
    showProgress(progress, state === "queued" ? "Waiting for a worker…" : `${activity}: ${message}`);
    await sleep(POLL_INTERVAL_MS);
    job = await retryRequest(
      () => sendRequest<Job>("GET", `jobs/${id}/`),
      (retryMessage) => showProgress(progress, retryMessage),
    );
  }
  const result = job.result as ImportResult;
  if (job.state === "done") {
    getElementById<HTMLAnchorElement>("correct-link").search = `job=${job.id}`;
    return result;
  }
  if (!result.names) throw new Error(job.error || "The import was canceled.");
  return { names: result.names, summary: `${job.error} Say what each one means.` };
}

function createNoticeRow({ file, message, level }: Notice): HTMLElement {
  const isError = level === "error";
  const badge = createElement("span", { className: isError ? "badge failed" : "badge" }, isError ? "Problem" : "Note");
  return createElement(
    "tr",
    {},
    createElement("td", {}, badge),
    createElement("td", { className: "name" }, file),
    createElement("td", {}, message),
  );
}

function renderResult({ summary, splits = {}, notices = [], assets }: ImportResult): void {
  const splitCounts = Object.entries(splits).map(([split, count]) => `${count.toLocaleString()} ${split}`);
  getElementById("summary").textContent = summary + (splitCounts.length ? ` Splits: ${splitCounts.join(", ")}.` : "");
  setChildren(getElementById("notice-rows"), ...notices.map(createNoticeRow));
  getElementById("notices").hidden = !notices.length;
  renderAssetPanel(assets);
}

function updateLabelControls(): void {
  const areLabelsIgnored = new FormData(form).get("labels") === "ignored";
  setClassTableDisabled(areLabelsIgnored);
  cleanCheckbox.required = isAllClean && !areLabelsIgnored;
  getElementById("clean-question").hidden = !cleanCheckbox.required;
}

/** Shows the preview, or asks about class names that match no label. */
async function showPreview(): Promise<void> {
  const result = await runImportJob(true);
  hasPreview = !result.names;
  isAllClean = Boolean(result.all_clean);
  renderClassTable(
    result.names?.map((name) => [name, undefined]) ?? Object.entries(result.classes ?? {}),
    config.labels,
  );
  renderResult(result);
  updateLabelControls();
  previewButton.hidden = true;
  submitButton.textContent = hasPreview ? "Import" : "Continue";
  submitButton.disabled = hasPreview && !result.photos && !result.repeats;
  showStep("preview");
}

async function importUpload(): Promise<void> {
  const result = await runImportJob(false);
  if (result.names) return showPreview();
  renderResult(result);
  showStep("done");
  getElementById("correct-link").hidden = !(result.photos && result.assets?.levels.length);
}

function formatMegabytes(byteCount: number): string {
  return Math.round(byteCount / 2 ** 20).toLocaleString();
}

function startUpload(selection: Promise<SelectedFile[]> | SelectedFile[]): void {
  void runTask("select", async () => {
    const files = await selection;
    if (!files.length) throw new Error("There are no files in that.");
    renderClassTable([], config.labels);
    getElementById("frame-options").hidden = !files.some(({ path }) => VIDEO_OR_ZIP.test(path));
    uploadId = await uploadFiles(config.project, files, (sentBytes, totalBytes, retryMessage) => {
      const amount = `${formatMegabytes(sentBytes)} of ${formatMegabytes(totalBytes)} MB`;
      showProgress(
        sentBytes / (totalBytes || 1),
        retryMessage ?? `Uploading ${files.length.toLocaleString()} files: ${amount}`,
      );
    });
    await showPreview();
  });
}

async function correctLevels(isPreview: boolean): Promise<void> {
  const sequence = ++correctionSequence;
  try {
    const { changed, assets } = await sendRequest<components["schemas"]["AssetCorrection"]>(
      "POST",
      `imports/${Number(correctedJobId)}/directory-levels/`,
      { folders: getPathPattern(), preview: isPreview },
    );
    if (sequence !== correctionSequence) return;
    const photoCount = `${changed.toLocaleString()} ${changed === 1 ? "photo" : "photos"}`;
    const summary = isPreview
      ? `These levels change ${photoCount}. Values that someone has entered since the import stay.`
      : `Changed ${photoCount}. Splits stay as they are, until an owner reassigns them under Export.`;
    getElementById("failure").textContent = "";
    getElementById<HTMLButtonElement>("apply-levels").disabled = !isPreview || !changed;
    renderResult({ summary, assets });
    showStep("correct");
  } catch (error) {
    getElementById("failure").textContent = getErrorMessage(error);
  }
}

function setUpImport(): void {
  const dropZone = getElementById("drop-zone");
  // The second click on "Continue" must not hit "Import", which takes its position.
  submitButton.onclick = (event) => !isRepeatedClick(event);
  form.onsubmit = (event) => {
    event.preventDefault();
    void runTask("preview", hasPreview && event.submitter !== previewButton ? importUpload : showPreview);
  };
  form.onchange = ({ target }) => {
    updateLabelControls();
    if (hasPreview && target !== cleanCheckbox) previewButton.hidden = false;
  };
  for (const input of queryAll<HTMLInputElement>("input[type=file]")) {
    input.onchange = () => {
      startUpload(getInputFiles(input));
      input.value = "";
    };
  }
  addEventListener("dragover", (event) => {
    event.preventDefault();
    dropZone.classList.add("over");
  });
  addEventListener("dragleave", () => dropZone.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    dropZone.classList.remove("over");
    if (event.dataTransfer && !dropZone.hidden) startUpload(getDroppedFiles(event.dataTransfer));
  });
  showStep("select");
}

function setUpCorrection(): void {
  form.onchange = () => void correctLevels(true);
  getElementById("apply-levels").onclick = (event) => {
    if (!isRepeatedClick(event)) void correctLevels(false);
  };
  void correctLevels(true);
}

if (correctedJobId) setUpCorrection();
else setUpImport();
