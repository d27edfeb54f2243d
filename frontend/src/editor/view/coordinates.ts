/** Converts between photo and OpenLayers coordinates, whose y axes are opposite. Each function is its own inverse. */

import type { Bounds, Point } from "../../geometry/shapes";

export function flipPoint([x, y]: number[]): Point {
  return [x, -y];
}

export function flipBounds([left, top, right, bottom]: number[]): Bounds {
  return [left, -bottom, right, -top];
}
