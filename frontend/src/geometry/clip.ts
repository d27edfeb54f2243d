/** Boolean operations on shapes. Results are valid, snapped to the server's 0.01 px grid, and free of slivers. */

import { Clipper, ClipType, EndType, FillRule, JoinType, PolyTree64 } from "clipper2-ts";
import type { Path64, PolyPath64 } from "clipper2-ts";
import simplify from "simplify-js";
import { intersectsBounds, getBounds, computePerimeter, computeSignedArea } from "./shapes";
import type { Point, Ring, Shape } from "./shapes";

const SCALE = 100;
const MIN_AREA_TO_PERIMETER_RATIO = 0.03;
// Tolerances of `bufferPath`, relative to its radius.
const BUFFER_SIMPLIFY_RATIO = 1 / 12;
const BUFFER_ARC_RATIO = 1 / 25;
const MITER_LIMIT = 10;

function convertRingToPath(ring: Ring): Path64 {
  return ring.map(([x, y]) => ({ x: Math.round(x * SCALE), y: Math.round(y * SCALE) }));
}

/** Orients exteriors and holes oppositely, so that the nonzero fill rule yields the union of overlapping shapes. */
function convertShapeToPaths(shape: Shape): Path64[] {
  return shape.flatMap((rings) =>
    rings.map((ring, i) =>
      computeSignedArea(ring) > 0 === (i === 0) ? convertRingToPath(ring) : convertRingToPath(ring).reverse(),
    ),
  );
}

/** Returns null for a sliver. */
function readRing(node: PolyPath64): Ring | null {
  const ring = (node.polygon ?? []).map(({ x, y }): Point => [x / SCALE, y / SCALE]);
  return Math.abs(computeSignedArea(ring)) > MIN_AREA_TO_PERIMETER_RATIO * computePerimeter(ring) ? ring : null;
}

function getChildren(node: PolyPath64): PolyPath64[] {
  return Array.from({ length: node.count }, (_, i) => node.child(i));
}

function convertTreeToShape(parent: PolyPath64): Shape {
  return getChildren(parent).flatMap((exteriorNode) => {
    const exterior = readRing(exteriorNode);
    const holes = getChildren(exteriorNode);
    const islands = holes.flatMap(convertTreeToShape);
    return exterior ? [[exterior, ...holes.map(readRing).filter((ring) => ring !== null)], ...islands] : islands;
  });
}

function runBooleanOperation(type: ClipType, subject: Path64[], clip: Path64[], rule = FillRule.NonZero): Shape {
  const tree = new PolyTree64();
  Clipper.booleanOpWithPolyTree(type, subject, clip, tree, rule);
  return convertTreeToShape(tree);
}

export function computeUnion(...shapes: Shape[]): Shape {
  return runBooleanOperation(ClipType.Union, convertShapeToPaths(shapes.flat()), []);
}

/** Returns the polygons of `shape` whose bounds intersect the bounds of `other`. */
function filterByBounds(shape: Shape, other: Shape): Shape {
  const bounds = getBounds(other);
  return intersectsBounds(getBounds(shape), bounds)
    ? shape.filter((polygon) => intersectsBounds(getBounds([polygon]), bounds))
    : [];
}

export function computeDifference(shape: Shape, ...others: Shape[]): Shape {
  const clipPolygons = others.flatMap((other) => filterByBounds(other, shape));
  return clipPolygons.length
    ? runBooleanOperation(ClipType.Difference, convertShapeToPaths(shape), convertShapeToPaths(clipPolygons))
    : shape;
}

export function computeIntersection(shape: Shape, other: Shape): Shape {
  const clipPolygons = filterByBounds(other, shape);
  return clipPolygons.length
    ? runBooleanOperation(ClipType.Intersection, convertShapeToPaths(shape), convertShapeToPaths(clipPolygons))
    : [];
}

export function computeSymmetricDifference(first: Shape, second: Shape): Shape {
  return runBooleanOperation(ClipType.Xor, convertShapeToPaths(first), convertShapeToPaths(second));
}

/** Returns the area inside `rings` by the nonzero fill rule. They may self-intersect. */
export function fillRings(rings: Ring[]): Shape {
  return runBooleanOperation(ClipType.Union, rings.map(convertRingToPath), []);
}

export function repairShape(shape: Shape): Shape {
  return computeUnion(
    ...shape.map(([exterior, ...holes]) =>
      computeDifference(fillRings([exterior]), ...holes.map((hole) => fillRings([hole]))),
    ),
  );
}

/** Returns the area within `radius` pixels of the polyline `points`. */
export function bufferPath(points: Point[], radius: number): Shape {
  const path = convertRingToPath(simplifyPath(points, radius * BUFFER_SIMPLIFY_RATIO));
  const paths = Clipper.inflatePaths(
    [path],
    radius * SCALE,
    JoinType.Round,
    EndType.Round,
    MITER_LIMIT,
    radius * SCALE * BUFFER_ARC_RATIO,
  );
  return runBooleanOperation(ClipType.Union, paths, []);
}

/** Returns the union of the polygons of `shape`, after a morphological closing by `maxGap` pixels. */
export function closeGaps(shape: Shape, maxGap: number): Shape {
  const offsetPaths = (paths: Path64[], distance: number): Path64[] =>
    Clipper.inflatePaths(paths, distance * SCALE, JoinType.Miter, EndType.Polygon, MITER_LIMIT);
  return computeUnion(
    shape,
    runBooleanOperation(ClipType.Union, offsetPaths(offsetPaths(convertShapeToPaths(shape), maxGap), -maxGap), []),
  );
}

export function simplifyPath(points: Point[], tolerance: number): Point[] {
  const simplifiedPoints = simplify(
    points.map(([x, y]) => ({ x, y })),
    tolerance,
    true,
  );
  return simplifiedPoints.map(({ x, y }) => [x, y]);
}
