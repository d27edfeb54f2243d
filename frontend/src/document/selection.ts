/** Operations on selected regions. They skip locked regions. */

import {
  bufferPath,
  closeGaps,
  computeDifference,
  computeIntersection,
  computeSymmetricDifference,
  computeUnion,
} from "../geometry/clip";
import type { Point, Shape } from "../geometry/shapes";
import {
  addManualArea,
  getCoveredArea,
  getLockedArea,
  isEditable,
  NO_LABEL,
  subtractShapes,
} from "./annotation-document";
import type { AnnotationDocument, Region } from "./annotation-document";

// In pixels. Joining must close the gap that slicing leaves.
const SLICE_RADIUS = 0.04;
const MAX_JOIN_GAP = 0.1;

export type Selection = ReadonlySet<Region>;

/** Sets the label of the selected regions. NO_LABEL deletes them. */
export function relabelRegions(document: AnnotationDocument, selection: Selection, label: number): AnnotationDocument {
  const targets = new Set(
    [...selection].filter((region) => !region.locked && (region.label !== label || label === NO_LABEL)),
  );
  if (!targets.size) return document;
  const regions =
    label === NO_LABEL
      ? document.regions.filter((region) => !targets.has(region))
      : document.regions.map((region) => (targets.has(region) ? { ...region, label } : region));
  return addManualArea({ ...document, regions }, getCoveredArea([...targets]));
}

/** Locks the selected regions or, if all are locked, unlocks them. */
export function toggleLock(document: AnnotationDocument, selection: Selection): AnnotationDocument {
  const locked = ![...selection].every((region) => region.locked);
  const regions = document.regions.map((region) => (selection.has(region) ? { ...region, locked } : region));
  return { ...document, regions };
}

/** Allows interactive segmentation to modify `area` again. */
export function removeManualArea(document: AnnotationDocument, area: Shape): AnnotationDocument {
  return { ...document, manualArea: computeDifference(document.manualArea, area) };
}

/** Joins the selected regions into one, with the highest label among them. */
export function joinRegions(document: AnnotationDocument, selection: Selection): AnnotationDocument {
  const targets = new Set([...selection].filter(isEditable));
  if (targets.size < 2) return document;
  const label = [...targets].reduce((maxLabel, region) => Math.max(maxLabel, region.label), NO_LABEL);
  const polygons = closeGaps(getCoveredArea([...targets]), MAX_JOIN_GAP);
  const regions = [...document.regions.filter((region) => !targets.has(region)), { label, polygons }];
  return addManualArea({ ...document, regions }, polygons);
}

/** Fills the holes of the selected regions, replacing the unlocked regions inside them. */
export function fillHoles(document: AnnotationDocument, selection: Selection): AnnotationDocument {
  return [...selection].reduce((result, target) => {
    if (!isEditable(target) || !result.regions.includes(target)) return result;
    const filledShape = computeUnion(target.polygons.map(([exterior]) => [exterior]));
    const polygons = computeDifference(filledShape, getLockedArea(result));
    const addedArea = computeDifference(polygons, target.polygons);
    if (!addedArea.length) return result;
    const regions = result.regions.flatMap((region) =>
      region === target ? [{ ...region, polygons }] : subtractShapes(region, addedArea),
    );
    return addManualArea({ ...result, regions }, addedArea);
  }, document);
}

export function createSliceShape(path: Point[]): Shape {
  return bufferPath(path, SLICE_RADIUS);
}

/** Splits the regions that `path` crosses completely: the selected ones, or any if `selection` is empty. */
export function sliceRegions(document: AnnotationDocument, selection: Selection, path: Point[]): AnnotationDocument {
  const sliceShape = createSliceShape(path);
  const regions = document.regions.flatMap((region) => {
    if (!isEditable(region) || (selection.size && !selection.has(region))) return [region];
    const parts = computeDifference(region.polygons, sliceShape);
    return parts.length > region.polygons.length ? parts.map((part) => ({ ...region, polygons: [part] })) : [region];
  });
  return regions.length > document.regions.length ? { ...document, regions } : document;
}

/** Returns the area in which two lists of regions have different labels. */
export function computeChangedArea(first: readonly Region[], second: readonly Region[]): Shape {
  const labels = new Set([...first, ...second].map((region) => region.label));
  const getLabelArea = (regions: readonly Region[], label: number): Shape =>
    getCoveredArea(regions.filter((region) => region.label === label));
  return computeUnion(
    ...[...labels].map((label) => computeSymmetricDifference(getLabelArea(first, label), getLabelArea(second, label))),
  );
}

export function findIntersectingRegions(regions: readonly Region[], area: Shape): Region[] {
  return regions.filter((region) => computeIntersection(region.polygons, area).length);
}
