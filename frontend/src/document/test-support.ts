/** Generators and measurements for the tests of documents and geometry. */

import * as fc from "fast-check";
import { bufferPath, computeUnion, fillRings } from "../geometry/clip";
import { rasterizeShape } from "../geometry/raster";
import { createRectangle, getArea } from "../geometry/shapes";
import type { Bounds, Point, Shape } from "../geometry/shapes";
import { EMPTY_DOCUMENT, paintShape } from "./annotation-document";
import type { AnnotationDocument, Region } from "./annotation-document";

fc.configureGlobal({ seed: 1, numRuns: 80 });

export const PHOTO_BOUNDS: Bounds = [0, 0, 400, 400];
export const PHOTO_SHAPE = createRectangle(PHOTO_BOUNDS);
export const GRID_SIZE = 199;
/** Square pixels of overlap that snapping to 0.01 px can cause. */
export const MAX_OVERLAP_AREA = 15;

interface Stroke {
  shape: Shape;
  label: number;
}

const coordinateArbitrary = fc.integer({ min: -40, max: 440 });
export const pointArbitrary: fc.Arbitrary<Point> = fc.tuple(coordinateArbitrary, coordinateArbitrary);
export const strokesArbitrary: fc.Arbitrary<Stroke[]> = fc.array(
  fc
    .record({
      points: fc.array(pointArbitrary, { minLength: 3, maxLength: 7 }),
      label: fc.nat(3),
      isBrush: fc.boolean(),
    })
    .map(({ points, label, isBrush }) => ({ label, shape: isBrush ? bufferPath(points, 15) : fillRings([points]) })),
  { minLength: 1, maxLength: 8 },
);

export function createRegion(label: number, bounds: Bounds, options: Partial<Region> = {}): Region {
  return { label, polygons: createRectangle(bounds), ...options };
}

export function createDocument(...regions: Region[]): AnnotationDocument {
  return { ...EMPTY_DOCUMENT, regions };
}

export function paintStrokes(strokes: Stroke[]): AnnotationDocument {
  return strokes.reduce(
    (document, { shape, label }) => paintShape(document, shape, label, PHOTO_SHAPE),
    EMPTY_DOCUMENT,
  );
}

export function rasterizeRegions(regions: readonly Region[]): Uint8Array {
  const grid = new Uint8Array(GRID_SIZE * GRID_SIZE);
  for (const { polygons, label } of regions) rasterizeShape(grid, GRID_SIZE, PHOTO_BOUNDS, polygons, label);
  return grid;
}

export function computeOverlapArea({ regions }: AnnotationDocument): number {
  const shapes = regions.map((region) => region.polygons);
  return shapes.reduce((sum, shape) => sum + getArea(shape), 0) - getArea(computeUnion(...shapes));
}

export function computeMismatchFraction(first: Uint8Array, second: Uint8Array): number {
  return first.filter((value, i) => value !== second[i]).length / first.length;
}
