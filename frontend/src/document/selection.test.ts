import { expect, test } from "vitest";
import { createRectangle, getArea } from "../geometry/shapes";
import { computeAreaByLabel, NO_LABEL, paintShape } from "./annotation-document";
import { computeChangedArea, fillHoles, joinRegions, relabelRegions, sliceRegions } from "./selection";
import { createDocument, createRegion, PHOTO_SHAPE } from "./test-support";

test("joinRegions reverses sliceRegions", () => {
  const sliced = sliceRegions(createDocument(createRegion(2, [50, 50, 350, 350])), new Set(), [
    [0, 90],
    [400, 310],
  ]);
  expect(sliced.regions).toHaveLength(2);
  const [joined, ...others] = joinRegions(sliced, new Set(sliced.regions)).regions;
  expect(others).toEqual([]);
  expect(joined.polygons).toHaveLength(1);
  expect(getArea(joined.polygons)).toBeCloseTo(90_000, -1);
});

test("joinRegions uses the highest label", () => {
  const document = createDocument(createRegion(3, [0, 0, 10, 10]), createRegion(1, [20, 0, 90, 90]));
  expect(joinRegions(document, new Set(document.regions)).regions.map(({ label }) => label)).toEqual([3]);
});

test.each([2, NO_LABEL])("relabelRegions to %i skips locked regions", (label) => {
  const document = createDocument(createRegion(1, [0, 0, 10, 10], { locked: true }));
  expect(relabelRegions(document, new Set(document.regions), label)).toBe(document);
});

test("fillHoles replaces the regions inside", () => {
  const solid = createDocument(createRegion(1, [0, 0, 100, 100]));
  const document = paintShape(solid, createRectangle([40, 40, 60, 60]), 2, PHOTO_SHAPE);
  const filled = fillHoles(document, new Set(document.regions.filter(({ label }) => label === 1)));
  expect(Object.fromEntries(computeAreaByLabel(filled.regions))).toEqual({ 1: 10_000 });
});

test("computeChangedArea includes relabeled pixels", () => {
  const changedArea = computeChangedArea([createRegion(1, [0, 0, 10, 10])], [createRegion(2, [5, 0, 15, 10])]);
  expect(getArea(changedArea)).toBe(150);
});
