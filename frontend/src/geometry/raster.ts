/** Square label grids of `size` × `size` cells, in row-major order. */

import { intersectsBounds, getBounds } from "./shapes";
import type { Bounds, Shape } from "./shapes";

const NEIGHBOR_COUNT = 4;
const LABEL_VALUE_COUNT = 256;

/** Sets the cells whose center is in `shape` to `value`. `grid` covers `bounds` of the photo. */
export function rasterizeShape(grid: Uint8Array, size: number, bounds: Bounds, shape: Shape, value: number): void {
  if (!intersectsBounds(getBounds(shape), bounds)) return;
  const [scaleX, scaleY] = [size / (bounds[2] - bounds[0]), size / (bounds[3] - bounds[1])];
  const clampToGrid = (position: number): number => Math.min(size, Math.max(0, Math.ceil(position)));
  for (const rings of shape) {
    const crossings = new Map<number, number[]>();
    for (const ring of rings) {
      for (let i = 0, j = ring.length - 1; i < ring.length; j = i++) {
        const [x0, y0] = [(ring[j][0] - bounds[0]) * scaleX - 0.5, (ring[j][1] - bounds[1]) * scaleY - 0.5];
        const [x1, y1] = [(ring[i][0] - bounds[0]) * scaleX - 0.5, (ring[i][1] - bounds[1]) * scaleY - 0.5];
        for (let row = clampToGrid(Math.min(y0, y1)), end = clampToGrid(Math.max(y0, y1)); row < end; row++) {
          if (!crossings.has(row)) crossings.set(row, []);
          crossings.get(row)?.push(clampToGrid(x0 + ((row - y0) * (x1 - x0)) / (y1 - y0)));
        }
      }
    }
    for (const [row, columns] of crossings) {
      columns.sort((a, b) => a - b);
      for (let i = 0; i < columns.length; i += 2)
        grid.fill(value, row * size + columns[i], row * size + columns[i + 1]);
    }
  }
}

/** Returns a mask of the cells within `radius` cells of one that differs between `before` and `after`. */
export function dilateChanges(before: Uint8Array, after: Uint8Array, size: number, radius: number): Uint8Array {
  const mask = new Uint8Array(after.length);
  for (let y = 0; y < size; y++) {
    for (let x = 0, start = y * size; x < size; x++) {
      if (before[start + x] === after[start + x]) continue;
      const left = Math.max(0, x - radius);
      while (x < size && before[start + x] !== after[start + x]) x++;
      for (let row = Math.max(0, y - radius); row <= Math.min(size - 1, y + radius); row++) {
        mask.fill(1, row * size + left, row * size + Math.min(size, x + radius));
      }
    }
  }
  return mask;
}

/**
 * Relabels each 4-connected component under `minCellCount` cells with the most frequent adjacent label, in place.
 * Only components that intersect `searchMask` and contain none of `protectedCells` are changed.
 */
export function removeSmallComponents(
  grid: Uint8Array,
  size: number,
  minCellCount: number,
  searchMask: Uint8Array,
  protectedCells: Set<number>,
): void {
  const componentIds = new Int32Array(grid.length);
  const component = new Int32Array(minCellCount + NEIGHBOR_COUNT);
  const votes = new Int32Array(LABEL_VALUE_COUNT);
  for (let start = 0; start < grid.length; start++) {
    if (!searchMask[start] || componentIds[start]) continue;
    const label = grid[start];
    const componentId = start + 1;
    // Fast path: most cells adjoin a visited, and therefore kept, component with the same label.
    const hasVisitedLeftNeighbor = start % size > 0 && componentIds[start - 1] && grid[start - 1] === label;
    if (hasVisitedLeftNeighbor || (start >= size && componentIds[start - size] && grid[start - size] === label)) {
      componentIds[start] = componentId;
      continue;
    }
    let cellCount = 1;
    let isKept = false;
    component[0] = start;
    componentIds[start] = componentId;
    votes.fill(0);
    for (let queueIndex = 0; queueIndex < cellCount && !isKept; queueIndex++) {
      const cell = component[queueIndex];
      const x = cell % size;
      for (const neighbor of [x > 0 ? cell - 1 : -1, x < size - 1 ? cell + 1 : -1, cell - size, cell + size]) {
        if (neighbor < 0 || neighbor >= grid.length || componentIds[neighbor] === componentId) continue;
        if (grid[neighbor] !== label) votes[grid[neighbor]]++;
        else if (componentIds[neighbor]) isKept = true;
        else {
          componentIds[neighbor] = componentId;
          component[cellCount++] = neighbor;
        }
      }
      isKept ||= cellCount >= minCellCount || protectedCells.has(cell);
    }
    if (isKept) continue;
    const majorityLabel = votes.indexOf(Math.max(...votes));
    for (const cell of component.subarray(0, cellCount)) {
      grid[cell] = majorityLabel;
      componentIds[cell] = 0;
    }
  }
}
