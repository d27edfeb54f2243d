/** Smart correction: a click or scribble runs the click decoder, and hovering previews the result. */

import { asArray } from "ol/color";
import type { Photo } from "../../api/types";
import { findRegionAt, NO_LABEL } from "../../document/annotation-document";
import type { AnnotationDocument } from "../../document/annotation-document";
import { removeManualArea } from "../../document/selection";
import { createButton, showToast } from "../../dom";
import { computeDistance, containsPoint } from "../../geometry/shapes";
import type { Point } from "../../geometry/shapes";
import type { ClickMaps } from "../../interactive-segmentation/click-maps";
import { GRID_SIZE, loadDecoder, MASK_SIZE } from "../../interactive-segmentation/decoder";
import { ClickSession } from "../../interactive-segmentation/session";
import type { ClickOptions, ClickPrediction } from "../../interactive-segmentation/session";
import { getLabelColor } from "../labels";
import { reportLockedRegions } from "../locked-regions";
import type { OverlayRenderer } from "../view/overlay-renderer";
import { Tool } from "./tool";
import type { PointerInput, ToolKey } from "./tool";

const MAX_SCRIBBLE_POINTS = 10;
const MIN_SCRIBBLE_SPACING_PIXELS = 18;
/** The decoder runs on the main thread, so a preview is computed only after the pointer stops. */
const PREVIEW_DELAY_MS = 60;
const WARM_UP_DELAY_MS = 150;
/** WebAssembly and JavaScript are optimized only after they have run a few times. */
const WARM_UP_RUN_COUNT = 4;
const PREVIEW_FILL_ALPHA = 70;
const PREVIEW_EDGE_ALPHA = 200;
const SCRIBBLE_WIDTH_PIXELS = 3;
const CURSOR_RADIUS_PIXELS = 5;

export class SmartTool extends Tool {
  readonly title = "Smart correction";
  readonly shortcut = "S";
  readonly hint = "Click or scribble where it is wrong: all that looks alike nearby follows. Right-click removes.";
  onPreviewChange: () => void = () => undefined;
  private session: ClickSession | null = null;
  private path: Point[] = [];
  private isSubtractive = false;
  private cursor: Point | null = null;
  /** There is no preview near this point, so that the result of the last click stays visible. */
  private lastClickPoint: Point | null = null;
  private preview: { prediction: ClickPrediction; key: string } | null = null;
  private previewTimer = 0;
  private requestedPreviewKey = "";
  private warmUpRunCount = 0;
  private isDecoderLoaded = false;
  private readonly pendingGestures = new Set<Point[]>();
  /** The tail of the decoder's task queue. Tasks wait in it only while the decoder is downloading. */
  private lastTask: Promise<unknown> = Promise.resolve();
  private readonly previewCanvas = new OffscreenCanvas(MASK_SIZE, MASK_SIZE);

  /** Whether the decoder has been downloaded and has the displayed photo's click maps. */
  get isReady(): boolean {
    return this.warmUpRunCount >= WARM_UP_RUN_COUNT && Boolean(this.session?.hasMaps);
  }

  override get hasPendingInput(): boolean {
    return this.pendingGestures.size > 0;
  }

  /** Called when the editor displays `photo`. `maps` was requested when the photo was prefetched. */
  setPhoto(photo: Photo, maps: Promise<ClickMaps | null>): void {
    const { photoLayers } = this.viewport;
    const session = new ClickSession([photo.width, photo.height], this.state.scheme.labels.length, (bounds) =>
      photoLayers.readPixels(bounds, GRID_SIZE),
    );
    this.session = session;
    photoLayers.onTileLoad = () => session.invalidateImage();
    void maps.then((loadedMaps) => {
      session.setMaps(loadedMaps);
      setTimeout(() => this.warmUp([photo.width / 2, photo.height / 2]), WARM_UP_DELAY_MS);
    });
  }

  /** Called when the pre-fill of the displayed photo finishes after `setPhoto`. */
  setMaps(maps: ClickMaps | null): void {
    this.session?.setMaps(maps);
  }

  /** Called after every commit, undo and redo, by any tool. */
  onEdit(previousDocument: AnnotationDocument): void {
    this.session?.inheritClicks(previousDocument, this.state.document);
    this.requestedPreviewKey = "";
  }

  onPointerDown({ point, isSubtractive }: PointerInput): boolean {
    this.cancel();
    this.path = [point];
    this.isSubtractive = isSubtractive;
    return true;
  }

  override onDrag({ point, isDragging }: PointerInput): void {
    if (isDragging && this.path.length) this.path.push(point);
  }

  onPointerUp({ point }: PointerInput): void {
    const { path } = this;
    const options = this.getClickOptions();
    this.cancel();
    this.lastClickPoint = point;
    if (!path.length) return;
    if (!this.isDecoderLoaded) showToast("Smart correction is still loading. Your click applies when it is ready.");
    const points = sampleScribblePoints(path, MIN_SCRIBBLE_SPACING_PIXELS * this.viewport.resolution);
    this.pendingGestures.add(path);
    this.enqueuePrediction(points, options, (session, prediction) => {
      if (!this.pendingGestures.has(path)) return;
      if (prediction) this.state.commit(session.applyPrediction(prediction));
      else this.explainRefusal(path[0]);
    })
      .catch((error: unknown) => {
        console.error(error);
        showToast("Smart correction could not be loaded. Check the connection and click again.");
      })
      .finally(() => this.pendingGestures.delete(path));
  }

  cancel(): void {
    clearTimeout(this.previewTimer);
    this.path = [];
    this.isSubtractive = false;
    this.cursor = null;
    this.requestedPreviewKey = "";
  }

  override onKeyDown(key: ToolKey): boolean {
    if (key !== "escape" || !this.hasPendingInput) return false;
    this.pendingGestures.clear();
    return true;
  }

  override onHover(pointer: PointerInput | null): void {
    const { lastClickPoint } = this;
    if (pointer && lastClickPoint && computeDistance(pointer.point, lastClickPoint) < pointer.hitTolerance * 2) return;
    this.cursor = pointer?.point ?? null;
    this.lastClickPoint = null;
    this.isSubtractive = pointer?.isSubtractive ?? false;
  }

  override draw(renderer: OverlayRenderer): void {
    const { cursor, path, preview } = this;
    const options = this.getClickOptions();
    const color = getLabelColor(this.state.scheme, options.label);
    if (path.length) renderer.drawLine([path[0], ...path], color, SCRIBBLE_WIDTH_PIXELS);
    const view = this.viewport.map.getView();
    if (!cursor || view.getAnimating() || view.getInteracting()) return;
    const key = JSON.stringify([cursor, options]);
    if (preview?.key === key && preview.prediction.grid.document === this.state.document) {
      renderer.drawImage(this.previewCanvas, preview.prediction.grid.bounds);
    } else if (key !== this.requestedPreviewKey) this.schedulePreview(cursor, options, key);
    renderer.drawCircle(cursor, CURSOR_RADIUS_PIXELS, "#fff", color);
  }

  private getClickOptions(): ClickOptions {
    return {
      label: this.isSubtractive ? NO_LABEL : this.state.label,
      visibleBounds: this.viewport.visibleBounds,
      influenceRadius: this.state.influenceRadius,
    };
  }

  /** Predicts `points` on the then current document, after all earlier tasks. Skipped if the photo has changed. */
  private enqueuePrediction(
    points: Point[],
    options: ClickOptions,
    onResult: (session: ClickSession, prediction: ClickPrediction | null) => void,
  ): Promise<void> {
    const { session, state } = this;
    const task = this.lastTask.then(loadDecoder).then(async (decoder) => {
      this.isDecoderLoaded = true;
      if (!session || session !== this.session) return;
      const { document } = state;
      const prediction = await session.predictClicks(decoder, document, points, options);
      if (document === state.document) onResult(session, prediction);
    });
    this.lastTask = task.catch(() => undefined);
    return task;
  }

  private warmUp(point: Point): void {
    if (!this.state.canEdit || !this.state.workspace || this.warmUpRunCount >= WARM_UP_RUN_COUNT) return;
    this.warmUpRunCount++;
    const options = { ...this.getClickOptions(), influenceRadius: this.warmUpRunCount }; // Bypasses the cache.
    this.enqueuePrediction([point], options, (session, prediction) => {
      if (prediction) session.applyPrediction(prediction);
      setTimeout(() => this.warmUp(point));
    }).catch(() => undefined); // The first click retries the download and reports the error.
  }

  private schedulePreview(point: Point, options: ClickOptions, key: string): void {
    clearTimeout(this.previewTimer);
    this.requestedPreviewKey = key;
    this.previewTimer = window.setTimeout(() => {
      const requestPreview = (): Promise<void> | undefined =>
        key !== this.requestedPreviewKey
          ? undefined
          : this.enqueuePrediction([point], options, (_, prediction) => {
              if (!prediction) return;
              this.paintPreview(prediction, options.label);
              this.preview = { prediction, key };
              this.onPreviewChange();
            });
      loadDecoder()
        .then(requestPreview)
        .catch(() => undefined);
    }, PREVIEW_DELAY_MS);
  }

  /** Paints the cells that would change in the color of `label`, with a more opaque edge. */
  private paintPreview({ grid, labels }: ClickPrediction, label: number): void {
    const image = new ImageData(MASK_SIZE, MASK_SIZE);
    const pixels = new Uint32Array(image.data.buffer);
    const [red, green, blue] = asArray(getLabelColor(this.state.scheme, label));
    const color = red | (green << 8) | (blue << 16);
    for (let index = 0; index < pixels.length; index++) {
      if (labels[index] === grid.labels[index]) continue;
      const isEdge =
        labels[index - 1] !== label ||
        labels[index + 1] !== label ||
        labels[index - MASK_SIZE] !== label ||
        labels[index + MASK_SIZE] !== label;
      pixels[index] = color | ((isEdge ? PREVIEW_EDGE_ALPHA : PREVIEW_FILL_ALPHA) << 24);
    }
    this.previewCanvas.getContext("2d")?.putImageData(image, 0, 0);
  }

  private explainRefusal(point: Point): void {
    const { state } = this;
    const manualPolygons = state.document.manualArea.filter((polygon) => containsPoint([polygon], point));
    const region = findRegionAt(state.document, point);
    if (region?.locked) {
      reportLockedRegions(state, [region]);
    } else if (manualPolygons.length) {
      const button = createButton("Allow it here", () =>
        state.commit(removeManualArea(state.document, manualPolygons)),
      );
      showToast("This was drawn by hand, so smart correction leaves it alone.", button);
    }
  }
}

/** Returns at most MAX_SCRIBBLE_POINTS evenly spaced points of `path`, at least `minSpacing` apart. */
function sampleScribblePoints(path: Point[], minSpacing: number): Point[] {
  const length = path.slice(1).reduce((sum, point, index) => sum + computeDistance(point, path[index]), 0);
  const spacing = Math.max(minSpacing, length / (MAX_SCRIBBLE_POINTS - 1));
  const points = [path[0]];
  for (const point of path) if (points.every((other) => computeDistance(point, other) >= spacing)) points.push(point);
  return points.slice(0, MAX_SCRIBBLE_POINTS);
}
