/** Moving, inserting and deleting vertices. A border that two regions share changes in both, so that no gap opens. */

import { computeDifference, computeIntersection, computeSymmetricDifference, repairShape } from "../geometry/clip";
import {
  computeDistance,
  createBoundsAround,
  getBounds,
  intersectsBounds,
  projectOntoSegment,
} from "../geometry/shapes";
import type { Point, Ring, Shape } from "../geometry/shapes";
import { addManualArea, getLockedArea, isEditable, splitRegion, subtractShapes } from "./annotation-document";
import type { AnnotationDocument, Region } from "./annotation-document";

/** Pixels within which two points are the same. */
const POINT_TOLERANCE = 0.03;
/** The hit radius of an edge, relative to that of a vertex. */
const EDGE_RADIUS_RATIO = 0.7;

/** A vertex or, with `isOnEdge`, a point on an edge where one can be inserted. */
export interface Handle {
  region: Region;
  point: Point;
  previousPoint: Point;
  nextPoint: Point;
  isOnEdge: boolean;
}

/** Returns the nearest vertex within `radius` pixels of `target` or, failing that, the nearest point on an edge. */
export function findNearestHandle(regions: Iterable<Region>, target: Point, radius: number): Handle | undefined {
  let vertexHandle: Handle | undefined;
  let edgeHandle: Handle | undefined;
  let vertexDistance = radius;
  let edgeDistance = radius * EDGE_RADIUS_RATIO;
  for (const region of regions) {
    if (region.box || !intersectsBounds(getBounds(region.polygons), createBoundsAround(target, radius))) continue;
    for (const ring of region.polygons.flat()) {
      ring.forEach((point, i) => {
        const nextPoint = ring[(i + 1) % ring.length];
        if (computeDistance(point, target) < vertexDistance) {
          vertexDistance = computeDistance(point, target);
          vertexHandle = { region, point, previousPoint: ring[(i || ring.length) - 1], nextPoint, isOnEdge: false };
        }
        const projection = projectOntoSegment(target, point, nextPoint);
        if (computeDistance(projection, target) < edgeDistance) {
          edgeDistance = computeDistance(projection, target);
          edgeHandle = { region, point: projection, previousPoint: point, nextPoint, isOnEdge: true };
        }
      });
    }
  }
  return vertexHandle ?? edgeHandle;
}

function isSamePoint(a: Point, b: Point): boolean {
  return computeDistance(a, b) < POINT_TOLERANCE;
}

/** Inserts those of `vertices` that lie on an edge of `ring`, so that only the shared part of a longer edge moves. */
function insertVertices(ring: Ring, vertices: Point[]): Ring {
  return ring.flatMap((start, i) => {
    const end = ring[(i + 1) % ring.length];
    const edgeVertices = vertices.filter(
      (vertex) =>
        isSamePoint(vertex, projectOntoSegment(vertex, start, end)) &&
        !isSamePoint(vertex, start) &&
        !isSamePoint(vertex, end),
    );
    return [start, ...edgeVertices.sort((a, b) => computeDistance(a, start) - computeDistance(b, start))];
  });
}

function editRing(ring: Ring, { point, previousPoint, nextPoint, isOnEdge }: Handle, target: Point | null): Ring {
  const replacement = target ? [target] : [];
  const vertices = insertVertices(ring, isOnEdge ? [previousPoint, nextPoint] : [previousPoint, point, nextPoint]);
  return vertices.flatMap((start, i) => {
    if (!isOnEdge) return isSamePoint(start, point) ? replacement : [start];
    const end = vertices[(i + 1) % vertices.length];
    const isHandleEdge =
      (isSamePoint(start, previousPoint) && isSamePoint(end, nextPoint)) ||
      (isSamePoint(start, nextPoint) && isSamePoint(end, previousPoint));
    return isHandleEdge ? [start, ...replacement] : [start];
  });
}

/** Moves `handle` to `target`, or deletes it if `target` is null. */
export function moveHandle(
  document: AnnotationDocument,
  handle: Handle,
  target: Point | null,
  photoShape: Shape,
): AnnotationDocument {
  if (!isEditable(handle.region)) return document;
  const neighbors = document.regions.filter(
    (region) =>
      region !== handle.region && isEditable(region) && findNearestHandle([region], handle.point, POINT_TOLERANCE * 2),
  );
  const occupiedShapes = [getLockedArea(document)];
  const shapeByRegion = new Map<Region, Shape>();
  const changedArea: Shape = [];
  for (const region of [handle.region, ...neighbors]) {
    const editedShape = repairShape(
      region.polygons.map((rings) => rings.map((ring) => editRing(ring, handle, target))),
    );
    const shape = computeDifference(computeIntersection(editedShape, photoShape), ...occupiedShapes);
    shapeByRegion.set(region, shape);
    occupiedShapes.push(shape);
    changedArea.push(...computeSymmetricDifference(shape, region.polygons));
  }
  const regions = document.regions.flatMap((region) => {
    const shape = shapeByRegion.get(region);
    return shape ? splitRegion(region, shape) : subtractShapes(region, changedArea);
  });
  return addManualArea({ ...document, regions }, changedArea);
}
