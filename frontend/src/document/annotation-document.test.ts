import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createRectangle, getArea } from "../geometry/shapes";
import { computeAreaByLabel, findRegionAt, NO_LABEL, paintShape, replaceUnlockedRegions } from "./annotation-document";
import {
  computeMismatchFraction,
  computeOverlapArea,
  createDocument,
  createRegion,
  MAX_OVERLAP_AREA,
  paintStrokes,
  PHOTO_SHAPE,
  rasterizeRegions,
  strokesArbitrary,
} from "./test-support";

test("paintShape matches painting on a raster", () => {
  return fc.assert(
    fc.property(strokesArbitrary, (strokes) => {
      const expected = rasterizeRegions(strokes.map(({ shape, label }) => ({ polygons: shape, label })));
      expect(computeMismatchFraction(rasterizeRegions(paintStrokes(strokes).regions), expected)).toBeLessThan(0.005);
    }),
  );
});

test("paintShape leaves no overlap", () => {
  return fc.assert(
    fc.property(strokesArbitrary, (strokes) => computeOverlapArea(paintStrokes(strokes)) < MAX_OVERLAP_AREA),
  );
});

test("paintShape preserves locked regions", () => {
  const lockedRegion = createRegion(1, [100, 100, 200, 200], { locked: true });
  const document = paintShape(createDocument(lockedRegion), PHOTO_SHAPE, 3, PHOTO_SHAPE);
  expect(findRegionAt(document, [150, 150])).toBe(lockedRegion);
  expect(computeAreaByLabel(document.regions).get(3)).toBe(150_000);
});

test("paintShape returns the same document for a shape outside the photo", () => {
  const document = createDocument();
  expect(paintShape(document, createRectangle([500, 0, 600, 100]), 1, PHOTO_SHAPE)).toBe(document);
});

test("erasing adds to the manual area", () => {
  const document = createDocument(createRegion(1, [0, 0, 200, 200]));
  const erased = paintShape(document, createRectangle([50, 50, 100, 100]), NO_LABEL, PHOTO_SHAPE);
  expect(getArea(erased.manualArea)).toBe(2500);
});

test("replaceUnlockedRegions keeps locked regions on top of the replacement", () => {
  const lockedRegion = createRegion(3, [0, 0, 100, 100], { locked: true });
  const document = createDocument(lockedRegion, createRegion(2, [300, 300, 400, 400]));
  const replaced = replaceUnlockedRegions(document, createDocument(createRegion(1, [0, 0, 200, 100])));
  expect(replaced.regions).toContain(lockedRegion);
  expect(Object.fromEntries(computeAreaByLabel(replaced.regions))).toEqual({ 1: 10_000, 3: 10_000 });
});

test("computeAreaByLabel excludes boxes", () => {
  expect(computeAreaByLabel([createRegion(1, [0, 0, 10, 10], { box: true })]).size).toBe(0);
});
