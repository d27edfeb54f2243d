import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  computeMismatchFraction,
  GRID_SIZE,
  paintStrokes,
  PHOTO_BOUNDS,
  PHOTO_SHAPE,
  rasterizeRegions,
  strokesArbitrary,
} from "../document/test-support";
import { computeUnion } from "./clip";
import { polygonizeLabels } from "./polygonize";
import { removeSmallComponents } from "./raster";
import { getArea } from "./shapes";

test("polygonizeLabels approximates the grid without gaps", () => {
  return fc.assert(
    fc.property(strokesArbitrary, (strokes) => {
      const grid = rasterizeRegions(paintStrokes(strokes).regions);
      const fullMask = new Uint8Array(grid.length).fill(1);
      removeSmallComponents(grid, GRID_SIZE, 30, fullMask, new Set());
      const shapeByLabel = polygonizeLabels(grid, GRID_SIZE, PHOTO_BOUNDS, fullMask);
      const regions = [...shapeByLabel].map(([label, polygons]) => ({ label, polygons }));
      expect(getArea(computeUnion(...shapeByLabel.values()))).toBeGreaterThan(getArea(PHOTO_SHAPE) * 0.999);
      expect(computeMismatchFraction(rasterizeRegions(regions), grid)).toBeLessThan(0.04);
    }),
  );
});
