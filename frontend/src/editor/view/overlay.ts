/** A canvas over the viewport, for graphics that change with every pointer move. */

import { createElement } from "../../dom";
import { OverlayRenderer } from "./overlay-renderer";
import type { Viewport } from "./viewport";

export class Overlay {
  private readonly canvas = createElement("canvas", { className: "overlay" });
  private frameRequestId = 0;

  constructor(
    private readonly viewport: Viewport,
    private readonly draw: (renderer: OverlayRenderer) => void,
  ) {
    viewport.element.append(this.canvas);
    viewport.map.on("postrender", () => this.requestRedraw());
  }

  requestRedraw(): void {
    this.frameRequestId ||= requestAnimationFrame(() => {
      this.frameRequestId = 0;
      const { canvas, viewport } = this;
      const [width, height] = (viewport.map.getSize() ?? [0, 0]).map((length) => Math.round(length * devicePixelRatio));
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      const context = canvas.getContext("2d") as CanvasRenderingContext2D;
      context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      context.clearRect(0, 0, width, height);
      if (width && viewport.map.getView().isDef())
        this.draw(new OverlayRenderer(context, viewport.visibleBounds, viewport.resolution));
    });
  }
}
