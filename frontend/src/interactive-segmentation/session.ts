/** Interactive segmentation of one photo: turns clicks into documents, and tracks the clicks through undo and redo. */

import type { AnnotationDocument } from "../document/annotation-document";
import type { Bounds, Point } from "../geometry/shapes";
import type { ClickMaps } from "./click-maps";
import { MASK_SIZE } from "./decoder";
import type { Decoder } from "./decoder";
import { getUngradedLabel, LabelGrid } from "./label-grid";

const MAX_HISTORY_LENGTH = 200;
/** While at least this fraction of the photo is visible, clicks apply to the whole photo. */
const MIN_WHOLE_VIEW_FRACTION = 0.4;
/** Added on each side of a zoomed view, as a fraction of its size. */
const WINDOW_MARGIN = 0.15;

export interface ClickOptions {
  label: number;
  /** The visible part of the photo, in pixels. */
  visibleBounds: Bounds;
  influenceRadius: number;
}

interface Click {
  /** In photo pixels. */
  point: Point;
  label: number;
}

export interface ClickPrediction {
  grid: LabelGrid;
  /** The grid's labels after the clicks. */
  labels: Uint8Array;
  /** Newest first, including the earlier clicks. */
  clicks: readonly Click[];
}

/** Returns the photo's pixels within `bounds` as GRID_SIZE × GRID_SIZE RGBA. */
export type PixelReader = (bounds: Bounds) => Uint8ClampedArray;

export class ClickSession {
  private maps: ClickMaps | null = null;
  /** Keyed by the resulting document, so that undoing a click also removes it from the decoder's input. */
  private readonly clicksByDocument = new WeakMap<AnnotationDocument, readonly Click[]>();
  private cachedGrid: LabelGrid | null = null;
  private cachedImage: { key: string; pixels: Uint8ClampedArray } | null = null;
  /** A click usually follows its own preview. */
  private cachedPrediction: { key: string; prediction: ClickPrediction } | null = null;

  constructor(
    private readonly photoSize: Point,
    private readonly labelCount: number,
    private readonly readPixels: PixelReader,
  ) {}

  get hasMaps(): boolean {
    return this.maps !== null;
  }

  setMaps(maps: ClickMaps | null): void {
    this.maps = maps;
    this.cachedPrediction = null;
  }

  /** Call when higher-resolution pixels have loaded. */
  invalidateImage(): void {
    this.cachedImage = null;
    this.cachedPrediction = null;
  }

  /** Keeps the earlier clicks after an edit with another tool. */
  inheritClicks(previous: AnnotationDocument, next: AnnotationDocument): void {
    if (previous.proposalId === next.proposalId && !this.clicksByDocument.has(next)) {
      this.clicksByDocument.set(next, this.clicksByDocument.get(previous) ?? []);
    }
  }

  /** Predicts a click, or the points of a scribble. Resolves to null if all are protected or outside the photo. */
  async predictClicks(
    decoder: Decoder,
    document: AnnotationDocument,
    points: Point[],
    { label, visibleBounds, influenceRadius }: ClickOptions,
  ): Promise<ClickPrediction | null> {
    const grid = this.getGrid(document, visibleBounds);
    const key = String([label, influenceRadius, ...points.map((point) => grid.findCell(point))]);
    const cached = this.cachedPrediction;
    if (cached?.key === key && cached.prediction.grid === grid) return cached.prediction;

    const labels = grid.labels.slice();
    const history = this.clicksByDocument.get(document) ?? [];
    let clicks = history;
    for (const point of points) {
      const cell = grid.findCell(point);
      if (cell === null || grid.protectedMask[cell] || grid.isProtected(point)) continue;
      if (points.length > 1 && clicks !== history && labels[cell] === label) continue;
      clicks = [{ point, label }, ...clicks.slice(0, MAX_HISTORY_LENGTH)];
      const logits = await decoder({
        maps: this.maps,
        classCount: getUngradedLabel(this.labelCount) + 1,
        window: grid.bounds.map((coordinate, index) => coordinate / this.photoSize[index % 2]) as Bounds,
        image: this.getImage(grid.bounds),
        labels,
        clicks: convertToGridClicks(clicks, grid),
        influenceRadius,
      });
      for (let index = 0; index < labels.length; index++) {
        if (logits[index] > 0 && !grid.protectedMask[index]) labels[index] = label;
      }
    }
    if (clicks === history) return null;
    this.cachedPrediction = { key, prediction: { grid, labels, clicks } };
    return this.cachedPrediction.prediction;
  }

  /** Returns the document that results from `prediction`. */
  applyPrediction({ grid, labels, clicks }: ClickPrediction): AnnotationDocument {
    const clickedCells = new Set(clicks.flatMap(({ point }) => grid.findCell(point) ?? []));
    const document = grid.applyLabels(labels, clickedCells);
    if (document !== grid.document) this.clicksByDocument.set(document, clicks);
    return document;
  }

  private getGrid(document: AnnotationDocument, visibleBounds: Bounds): LabelGrid {
    const bounds = computeWindowBounds(visibleBounds, this.photoSize);
    if (this.cachedGrid?.document !== document || String(this.cachedGrid.bounds) !== String(bounds)) {
      this.cachedGrid = new LabelGrid(document, bounds, getUngradedLabel(this.labelCount));
    }
    return this.cachedGrid;
  }

  private getImage(bounds: Bounds): Uint8ClampedArray {
    const key = String(bounds);
    if (this.cachedImage?.key !== key) this.cachedImage = { key, pixels: this.readPixels(bounds) };
    return this.cachedImage.pixels;
  }
}

/** Returns the clicks inside `grid`, at the centers of their cells, in fractions of the grid. */
function convertToGridClicks(clicks: readonly Click[], grid: LabelGrid): { x: number; y: number; label: number }[] {
  return clicks.flatMap(({ point, label }) => {
    const cell = grid.findCell(point);
    if (cell === null) return [];
    return { x: ((cell % MASK_SIZE) + 0.5) / MASK_SIZE, y: (Math.floor(cell / MASK_SIZE) + 0.5) / MASK_SIZE, label };
  });
}

/** Returns the area that a click can change, in photo pixels: the whole photo, or a zoomed view with a margin. */
function computeWindowBounds(visibleBounds: Bounds, [width, height]: Point): Bounds {
  const clipToPhoto = (bounds: Bounds): Bounds =>
    bounds.map((coordinate, index) => Math.min(index % 2 ? height : width, Math.max(0, coordinate))) as Bounds;
  const [left, top, right, bottom] = clipToPhoto(visibleBounds);
  const visibleFraction = ((right - left) * (bottom - top)) / (width * height);
  if (visibleFraction >= MIN_WHOLE_VIEW_FRACTION || visibleFraction === 0) return [0, 0, width, height];
  const marginX = (right - left) * WINDOW_MARGIN;
  const marginY = (bottom - top) * WINDOW_MARGIN;
  return clipToPhoto([left - marginX, top - marginY, right + marginX, bottom + marginY]);
}
