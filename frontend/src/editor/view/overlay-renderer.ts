/** Draws on the overlay. Positions are in photo pixels, and sizes in screen pixels. */

import { intersectsBounds, getBounds } from "../../geometry/shapes";
import type { Bounds, Point, Shape } from "../../geometry/shapes";

const SHADOW_COLOR = "#0009";
const MAX_WIDE_LINE_VERTEX_COUNT = 1500;
const BADGE_RADIUS = 11;

export class OverlayRenderer {
  constructor(
    private readonly context: CanvasRenderingContext2D,
    readonly visibleBounds: Bounds,
    private readonly resolution: number,
  ) {
    context.lineJoin = context.lineCap = "round";
  }

  drawLine(points: readonly Point[], color: string, width = 2): void {
    this.context.beginPath();
    this.addPolyline(points);
    this.strokeWithShadow(color, width);
  }

  /** Draws a translucent brush stroke. */
  drawStroke(points: readonly Point[], color: string, radius: number): void {
    const { context } = this;
    context.beginPath();
    this.addPolyline([points[0], ...points]);
    context.lineTo(...this.convertToScreen(points[points.length - 1], 0.01));
    Object.assign(context, { strokeStyle: `${color}80`, lineWidth: 2 * radius });
    context.stroke();
  }

  /** Above MAX_WIDE_LINE_VERTEX_COUNT vertices it draws hairlines, which are much faster. */
  drawShapes(shapes: Iterable<Shape>, color: string, fillColor?: string): void {
    const { context } = this;
    const visibleShapes = [...shapes].filter((shape) => intersectsBounds(getBounds(shape), this.visibleBounds));
    const vertexCount = visibleShapes.reduce(
      (sum, shape) => shape.reduce((count, [ring]) => count + ring.length, sum),
      0,
    );
    for (const shape of visibleShapes) {
      context.beginPath();
      for (const ring of shape.flat()) {
        this.addPolyline(ring);
        context.closePath();
      }
      if (fillColor) {
        context.fillStyle = fillColor;
        context.fill("evenodd");
      }
      if (vertexCount < MAX_WIDE_LINE_VERTEX_COUNT) this.strokeWithShadow(color, 2);
      else {
        Object.assign(context, { strokeStyle: color, lineWidth: 1 / devicePixelRatio });
        context.stroke();
      }
    }
  }

  drawCircle(center: Point, radius: number, color: string, fillColor?: string): void {
    this.context.beginPath();
    this.context.arc(...this.convertToScreen(center), radius, 0, 2 * Math.PI);
    this.strokeWithShadow(color, 1.5);
    if (fillColor) {
      this.context.fillStyle = fillColor;
      this.context.fill();
    }
  }

  drawHandles(points: readonly Point[], color: string): void {
    for (const [fillColor, halfSize] of [
      [SHADOW_COLOR, 3.5],
      [color, 2.5],
    ] as const) {
      this.context.fillStyle = fillColor;
      for (const point of points)
        this.context.fillRect(...this.convertToScreen(point, -halfSize), 2 * halfSize, 2 * halfSize);
    }
  }

  drawBadge(center: Point, text: string, color: string): void {
    this.drawCircle(center, BADGE_RADIUS, "#fff", color);
    Object.assign(this.context, {
      fillStyle: "#000",
      font: "bold 13px sans-serif",
      textAlign: "center",
      textBaseline: "middle",
    });
    this.context.fillText(text, ...this.convertToScreen(center));
  }

  drawImage(image: CanvasImageSource, [left, top, right, bottom]: Bounds): void {
    this.context.drawImage(
      image,
      ...this.convertToScreen([left, top]),
      (right - left) / this.resolution,
      (bottom - top) / this.resolution,
    );
  }

  private convertToScreen([x, y]: Point, offset = 0): Point {
    return [
      (x - this.visibleBounds[0]) / this.resolution + offset,
      (y - this.visibleBounds[1]) / this.resolution + offset,
    ];
  }

  private addPolyline(points: readonly Point[]): void {
    points.forEach((point, i) => this.context[i ? "lineTo" : "moveTo"](...this.convertToScreen(point)));
  }

  private strokeWithShadow(color: string, width: number): void {
    for (const [strokeStyle, lineWidth] of [
      [SHADOW_COLOR, width + 2],
      [color, width],
    ]) {
      Object.assign(this.context, { strokeStyle, lineWidth });
      this.context.stroke();
    }
  }
}
