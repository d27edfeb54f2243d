/** Converts a label grid to shapes. Adjacent shapes have identical vertices along their shared border. */

import { fillRings, simplifyPath } from "./clip";
import type { Bounds, Point, Ring, Shape } from "./shapes";

const MASKED_CELL = 255;
const PADDING_CELL = 254;
/** In cells. */
const SIMPLIFY_TOLERANCE = 1.1;

/** Returns a shape per label, for the cells set in `mask`. `grid` has `size` × `size` cells and covers `bounds`. */
export function polygonizeLabels(grid: Uint8Array, size: number, bounds: Bounds, mask: Uint8Array): Map<number, Shape> {
  const stride = size + 2;
  const cells = new Uint8Array(stride * stride).fill(PADDING_CELL);
  for (let y = 0, cell = 0; y < size; y++) {
    for (let x = 0; x < size; x++, cell++) cells[(y + 1) * stride + x + 1] = mask[cell] ? grid[cell] : MASKED_CELL;
  }

  // A corner has the index of the cell to its lower right. Directions are east, south, west, north.
  const stepOffsets = [1, stride, -1, -stride];
  const rightCellOffsets = [0, -1, -stride - 1, -stride];
  const visited = new Uint8Array(cells.length);
  const getCornerPoint = (corner: number): Point => [(corner % stride) - 1, Math.floor(corner / stride) - 1];

  function isJunction(corner: number): boolean {
    let borderCount = 0;
    let paddingCount = 0;
    for (let i = 0; i < 4; i++) {
      if (cells[corner + rightCellOffsets[i]] !== cells[corner + rightCellOffsets[(i + 1) % 4]]) borderCount++;
      if (cells[corner + rightCellOffsets[i]] === PADDING_CELL) paddingCount++;
    }
    return borderCount > 2 || paddingCount === 3;
  }

  /** Returns the corners of one component's boundary, with the component on the right. */
  function traceBoundary(start: number): number[] {
    const label = cells[start];
    const corners: number[] = [];
    let corner = start;
    let direction = 0;
    do {
      corners.push(corner);
      if (direction === 0) visited[corner] = 1;
      corner += stepOffsets[direction];
      if (cells[corner + rightCellOffsets[direction]] !== label) direction = (direction + 1) % 4;
      else if (cells[corner + rightCellOffsets[(direction + 3) % 4]] === label) direction = (direction + 3) % 4;
    } while (corner !== start || direction !== 0);
    return corners;
  }

  /** Returns the same points for either traversal direction, without the last corner, which starts the next border. */
  function simplifyBorder(border: number[]): Point[] {
    const lastIndex = border.length - 1;
    const isReversed =
      border[0] === border[lastIndex] ? border[1] > border[lastIndex - 1] : border[0] > border[lastIndex];
    const corners = (isReversed ? border.toReversed() : border).map(getCornerPoint);
    const midpoints = corners.slice(1).map(([x, y], i): Point => [(x + corners[i][0]) / 2, (y + corners[i][1]) / 2]);
    const points = simplifyPath([corners[0], ...midpoints, corners[lastIndex]], SIMPLIFY_TOLERANCE);
    return (isReversed ? points.reverse() : points).slice(0, -1);
  }

  function createRing(corners: number[]): Ring {
    const junctionIndices = corners.flatMap((corner, i) => (isJunction(corner) ? [i] : []));
    if (!junctionIndices.length) junctionIndices.push(corners.indexOf(corners.reduce((a, b) => Math.min(a, b))));
    const repeatedCorners = corners.concat(corners);
    const points = junctionIndices.flatMap((startIndex, i) =>
      simplifyBorder(
        repeatedCorners.slice(startIndex, (junctionIndices[i + 1] ?? junctionIndices[0] + corners.length) + 1),
      ),
    );
    const [width, height] = [(bounds[2] - bounds[0]) / size, (bounds[3] - bounds[1]) / size];
    return points.map(([x, y]) => [bounds[0] + x * width, bounds[1] + y * height]);
  }

  const ringsByLabel = new Map<number, Ring[]>();
  for (let cell = stride; cell < cells.length; cell++) {
    const label = cells[cell];
    if (label >= PADDING_CELL || label === cells[cell - stride] || visited[cell]) continue;
    if (!ringsByLabel.has(label)) ringsByLabel.set(label, []);
    ringsByLabel.get(label)?.push(createRing(traceBoundary(cell)));
  }
  return new Map([...ringsByLabel].map(([label, labelRings]) => [label, fillRings(labelRings)]));
}
