import * as fc from "fast-check";
import { expect, test } from "vitest";
import { computeAreaByLabel } from "./annotation-document";
import {
  computeOverlapArea,
  createDocument,
  createRegion,
  MAX_OVERLAP_AREA,
  paintStrokes,
  PHOTO_SHAPE,
  pointArbitrary,
  strokesArbitrary,
} from "./test-support";
import { findNearestHandle, moveHandle } from "./vertices";

test("moveHandle leaves no overlap", () => {
  return fc.assert(
    fc.property(strokesArbitrary, pointArbitrary, pointArbitrary, (strokes, start, target) => {
      const document = paintStrokes(strokes);
      const handle = findNearestHandle(document.regions, start, 1000);
      fc.pre(handle !== undefined);
      expect(computeOverlapArea(moveHandle(document, handle, target, PHOTO_SHAPE))).toBeLessThan(MAX_OVERLAP_AREA);
    }),
  );
});

test("moveHandle moves a shared border in both regions", () => {
  const document = createDocument(createRegion(1, [0, 0, 100, 100]), createRegion(2, [100, 0, 200, 100]));
  const moved = moveHandle(document, findNearestHandle(document.regions, [100, 50], 5)!, [60, 50], PHOTO_SHAPE);
  expect(Object.fromEntries(computeAreaByLabel(moved.regions))).toEqual({ 1: 8000, 2: 12_000 });
});

test("moveHandle ignores a locked region", () => {
  const document = createDocument(createRegion(1, [0, 0, 100, 100], { locked: true }));
  expect(moveHandle(document, findNearestHandle(document.regions, [0, 0], 5)!, null, PHOTO_SHAPE)).toBe(document);
});
