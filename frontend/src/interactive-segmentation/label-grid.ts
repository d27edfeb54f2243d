/** Converts between a document's polygons and the label grid that the decoder reads and changes. */

import { applyPatches, getLockedArea, NO_LABEL } from "../document/annotation-document";
import type { AnnotationDocument } from "../document/annotation-document";
import { computeDifference } from "../geometry/clip";
import { polygonizeLabels } from "../geometry/polygonize";
import { dilateChanges, rasterizeShape, removeSmallComponents } from "../geometry/raster";
import { containsPoint, getArea } from "../geometry/shapes";
import type { Bounds, Point, Shape } from "../geometry/shapes";
import { MASK_SIZE } from "./decoder";

/** Stands for ungraded regions in the grid, where NO_LABEL is the background. */
export const getUngradedLabel = (labelCount: number): number => labelCount + 1;

const MIN_COMPONENT_CELLS = 80;
const MIN_REGION_CELLS = 6;
/** Cells around a change that are polygonized too, so that it joins the existing outlines without slivers. */
const SEAM_CELLS = 3;
const MIN_UNPROTECTED_FRACTION = 0.99;

export class LabelGrid {
  readonly labels = new Uint8Array(MASK_SIZE ** 2);
  /** Nonzero in locked regions and in areas drawn by hand. */
  readonly protectedMask = new Uint8Array(MASK_SIZE ** 2);
  private readonly protectedArea: Shape;

  /** `bounds` is the area that the grid spans, in photo pixels. */
  constructor(
    readonly document: AnnotationDocument,
    readonly bounds: Bounds,
    private readonly ungradedLabel: number,
  ) {
    for (const { polygons, label, box } of document.regions) {
      if (!box) rasterizeShape(this.labels, MASK_SIZE, bounds, polygons, label === NO_LABEL ? ungradedLabel : label);
    }
    this.protectedArea = [...document.manualArea, ...getLockedArea(document)];
    rasterizeShape(this.protectedMask, MASK_SIZE, bounds, this.protectedArea, 1);
  }

  isProtected(point: Point): boolean {
    return this.protectedArea.some((polygon) => containsPoint([polygon], point));
  }

  /** Returns the index of the cell that contains `point`, or null outside the grid. */
  findCell([x, y]: Point): number | null {
    const [left, top, right, bottom] = this.bounds;
    const column = Math.floor(((x - left) / (right - left)) * MASK_SIZE);
    const row = Math.floor(((y - top) / (bottom - top)) * MASK_SIZE);
    return Math.min(column, row) < 0 || Math.max(column, row) >= MASK_SIZE ? null : row * MASK_SIZE + column;
  }

  /**
   * Returns the document with `newLabels` applied. Vertices away from the change keep their coordinates.
   * Small components are removed, except those that contain one of `clickedCells`.
   */
  applyLabels(newLabels: Uint8Array, clickedCells: Set<number>): AnnotationDocument {
    const labels = newLabels.slice();
    const changedMask = dilateChanges(this.labels, labels, MASK_SIZE, 1);
    if (!changedMask.includes(1)) return this.document;
    removeSmallComponents(labels, MASK_SIZE, MIN_COMPONENT_CELLS, changedMask, clickedCells);
    const seamMask = dilateChanges(this.labels, labels, MASK_SIZE, SEAM_CELLS);
    const patches = polygonizeLabels(labels, MASK_SIZE, this.bounds, seamMask);
    patches.delete(this.ungradedLabel);
    for (const [label, patch] of patches) patches.set(label, computeDifference(patch, this.protectedArea));
    return this.removeSlivers(applyPatches(this.document, patches));
  }

  /** Removes the tiny regions that polygonization created, unless they overlap the protected area. */
  private removeSlivers(document: AnnotationDocument): AnnotationDocument {
    const [left, top, right, bottom] = this.bounds;
    const minArea = ((right - left) * (bottom - top) * MIN_REGION_CELLS) / MASK_SIZE ** 2;
    const unchangedRegions = new Set(this.document.regions);
    const isSliver = (shape: Shape): boolean =>
      getArea(shape) < minArea &&
      getArea(computeDifference(shape, this.protectedArea)) > getArea(shape) * MIN_UNPROTECTED_FRACTION;
    const regions = document.regions.filter((region) => unchangedRegions.has(region) || !isSliver(region.polygons));
    return { ...document, regions };
  }
}
