import { expect, test } from "vitest";
import { removeSmallComponents } from "./raster";

const SIZE = 20;
const FULL_MASK = new Uint8Array(SIZE * SIZE).fill(1);

test("removeSmallComponents assigns the surrounding label", () => {
  const expected = new Uint8Array(SIZE * SIZE).fill(1, 200);
  const grid = expected.slice().fill(2, 45, 47).fill(0, 310, 311);
  removeSmallComponents(grid, SIZE, 5, FULL_MASK, new Set());
  expect(grid).toEqual(expected);
});

test("removeSmallComponents keeps protected cells", () => {
  const grid = new Uint8Array(SIZE * SIZE).fill(2, 55, 56);
  removeSmallComponents(grid, SIZE, 5, FULL_MASK, new Set([55]));
  expect(grid[55]).toBe(2);
});
