/** Shapes in pixels of the upright photo. They are immutable, so derived values are cached by identity. */

export type Point = [number, number];
export type Ring = Point[];
/** The exterior ring, then the holes. */
export type Polygon = Ring[];
export type Shape = Polygon[];
/** Left, top, right, bottom. */
export type Bounds = [number, number, number, number];

export function memoizeByIdentity<TKey extends object, TValue>(compute: (key: TKey) => TValue): (key: TKey) => TValue {
  const cache = new WeakMap<TKey, TValue>();
  return (key) => {
    if (!cache.has(key)) cache.set(key, compute(key));
    return cache.get(key) as TValue;
  };
}

export const getBounds = memoizeByIdentity((shape: Shape): Bounds => {
  const bounds: Bounds = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [exterior] of shape) {
    for (const [x, y] of exterior) {
      bounds[0] = Math.min(bounds[0], x);
      bounds[1] = Math.min(bounds[1], y);
      bounds[2] = Math.max(bounds[2], x);
      bounds[3] = Math.max(bounds[3], y);
    }
  }
  return bounds;
});

export function intersectsBounds(a: Bounds, b: Bounds): boolean {
  return a[0] <= b[2] && b[0] <= a[2] && a[1] <= b[3] && b[1] <= a[3];
}

export function createBoundsAround([x, y]: Point, radius: number): Bounds {
  return [x - radius, y - radius, x + radius, y + radius];
}

export function createRectangle([left, top, right, bottom]: Bounds): Shape {
  // prettier-ignore
  return [[[[left, top], [right, top], [right, bottom], [left, bottom]]]];
}

/** The sign gives the winding order of `ring`. */
export function computeSignedArea(ring: Ring): number {
  let doubleArea = 0;
  for (let i = 0, j = ring.length - 1; i < ring.length; j = i++) {
    doubleArea += (ring[j][0] + ring[i][0]) * (ring[i][1] - ring[j][1]);
  }
  return doubleArea / 2;
}

export const getArea = memoizeByIdentity((shape: Shape): number => {
  let area = 0;
  for (const rings of shape) rings.forEach((ring, i) => (area += Math.abs(computeSignedArea(ring)) * (i ? -1 : 1)));
  return area;
});

export function computeDistance(a: Point, b: Point): number {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

export function computePerimeter(ring: Ring): number {
  return ring.reduce((sum, point, i) => sum + computeDistance(point, ring[(i + 1) % ring.length]), 0);
}

export function containsPoint(shape: Shape, [x, y]: Point): boolean {
  if (!intersectsBounds(getBounds(shape), [x, y, x, y])) return false;
  return shape.some((rings) => {
    let isInside = false;
    for (const ring of rings) {
      for (let i = 0, j = ring.length - 1; i < ring.length; j = i++) {
        const [[x0, y0], [x1, y1]] = [ring[j], ring[i]];
        if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) isInside = !isInside;
      }
    }
    return isInside;
  });
}

/** Returns the point of the segment from `a` to `b` that is nearest to `point`. */
export function projectOntoSegment(point: Point, a: Point, b: Point): Point {
  const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
  const fraction = ((point[0] - a[0]) * dx + (point[1] - a[1]) * dy) / (dx * dx + dy * dy || 1);
  const clampedFraction = Math.min(1, Math.max(0, fraction));
  return [a[0] + clampedFraction * dx, a[1] + clampedFraction * dy];
}
