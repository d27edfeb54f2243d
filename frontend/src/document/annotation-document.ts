/** One photo's regions. Operations return a new document, in which unchanged regions keep their identity. */

import { computeDifference, computeIntersection, computeUnion } from "../geometry/clip";
import { containsPoint, getArea, getBounds, intersectsBounds } from "../geometry/shapes";
import type { Point, Shape } from "../geometry/shapes";

export const NO_LABEL = 0;
/** Square pixels. A smaller change of area is rounding by the clipper. */
const AREA_TOLERANCE = 0.5;

export interface Region {
  readonly label: number;
  readonly polygons: Shape;
  /** An imported bounding box, which covers no pixels. */
  readonly box?: boolean;
  /** No tool modifies a locked region. */
  readonly locked?: boolean;
}

export interface AnnotationDocument {
  readonly regions: readonly Region[];
  /** The area edited with a manual tool, which interactive segmentation does not modify. */
  readonly manualArea: Shape;
  /** The proposal that the document was initialized from. */
  readonly proposalId: number | null;
}

export const EMPTY_DOCUMENT: AnnotationDocument = { regions: [], manualArea: [], proposalId: null };

function partitionItems<TItem>(items: readonly TItem[], predicate: (item: TItem) => boolean): [TItem[], TItem[]] {
  const partitions: [TItem[], TItem[]] = [[], []];
  for (const item of items) partitions[predicate(item) ? 0 : 1].push(item);
  return partitions;
}

export function isEditable(region: Region): boolean {
  return !region.locked && !region.box;
}

/** Returns the polygons of `regions`, except those of boxes. */
export function getCoveredArea(regions: readonly Region[]): Shape {
  return regions.flatMap((region) => (region.box ? [] : region.polygons));
}

export function getLockedArea(document: AnnotationDocument): Shape {
  return getCoveredArea(document.regions.filter((region) => region.locked));
}

/** Returns the smallest region that contains `point`. */
export function findRegionAt(document: AnnotationDocument, point: Point): Region | undefined {
  const candidates = document.regions.filter((region) => containsPoint(region.polygons, point));
  return candidates.sort((a, b) => getArea(a.polygons) - getArea(b.polygons))[0];
}

export function addManualArea(document: AnnotationDocument, area: Shape): AnnotationDocument {
  const bounds = getBounds(area);
  const [nearby, distant] = partitionItems(document.manualArea, (polygon) =>
    intersectsBounds(getBounds([polygon]), bounds),
  );
  return { ...document, manualArea: [...distant, ...computeUnion(nearby, area)] };
}

/** Returns `region` with the new `shape`: one region per polygon, unless the user had joined several polygons. */
export function splitRegion(region: Region, shape: Shape): Region[] {
  if (region.polygons.length > 1) return shape.length ? [{ ...region, polygons: shape }] : [];
  return shape.map((polygon) => ({ ...region, polygons: [polygon] }));
}

/** Returns what remains of `region` outside `shapes`. Locked regions and boxes remain whole. */
export function subtractShapes(region: Region, ...shapes: Shape[]): Region[] {
  const remainder = isEditable(region) ? computeDifference(region.polygons, ...shapes) : region.polygons;
  const isUnchanged =
    remainder.length === region.polygons.length &&
    Math.abs(getArea(remainder) - getArea(region.polygons)) < AREA_TOLERANCE;
  return isUnchanged ? [region] : splitRegion(region, remainder);
}

/**
 * Applies `patches`, a shape per label; NO_LABEL erases. A patch is merged with the regions of its label that it
 * overlaps, and subtracted from all others.
 */
export function applyPatches(document: AnnotationDocument, patches: ReadonlyMap<number, Shape>): AnnotationDocument {
  const getOtherPatches = (label: number): Shape[] =>
    [...patches].flatMap(([patchLabel, shape]) => (patchLabel !== label || label === NO_LABEL ? [shape] : []));
  const shouldMerge = (region: Region): boolean =>
    isEditable(region) &&
    region.label !== NO_LABEL &&
    computeIntersection(region.polygons, patches.get(region.label) ?? []).length > 0;
  const [mergedRegions, otherRegions] = partitionItems(document.regions, shouldMerge);
  const regions = otherRegions.flatMap((region) => subtractShapes(region, ...getOtherPatches(region.label)));
  for (const [label, patch] of patches) {
    if (label === NO_LABEL) continue;
    const mergedArea = getCoveredArea(mergedRegions.filter((region) => region.label === label));
    for (const polygon of computeDifference(computeUnion(mergedArea, patch), ...getOtherPatches(label))) {
      regions.push({ label, polygons: [polygon] });
    }
  }
  return { ...document, regions };
}

/** Paints `shape` manually, clipped to `photoShape`. It replaces everything under it except locked regions. */
export function paintShape(
  document: AnnotationDocument,
  shape: Shape,
  label: number,
  photoShape: Shape,
): AnnotationDocument {
  const patch = computeDifference(computeIntersection(shape, photoShape), getLockedArea(document));
  return patch.length ? addManualArea(applyPatches(document, new Map([[label, patch]])), patch) : document;
}

/** Returns `replacement` with the locked regions of `document` on top of it. */
export function replaceUnlockedRegions(
  document: AnnotationDocument,
  replacement: AnnotationDocument,
): AnnotationDocument {
  const lockedArea = getLockedArea(document);
  return {
    regions: [
      ...document.regions.filter((region) => region.locked),
      ...replacement.regions.flatMap((region) => subtractShapes(region, lockedArea)),
    ],
    manualArea: [...replacement.manualArea, ...computeIntersection(document.manualArea, lockedArea)],
    proposalId: replacement.proposalId,
  };
}

/** Returns the area in square pixels of each label. */
export function computeAreaByLabel(regions: readonly Region[]): Map<number, number> {
  const areaByLabel = new Map<number, number>();
  for (const { label, polygons, box } of regions) {
    if (!box) areaByLabel.set(label, (areaByLabel.get(label) ?? 0) + getArea(polygons));
  }
  return areaByLabel;
}
