import { NO_LABEL, paintShape } from "../../document/annotation-document";
import { bufferPath } from "../../geometry/clip";
import type { Point } from "../../geometry/shapes";
import { getLabelColor } from "../labels";
import { reportLockedArea } from "../locked-regions";
import type { OverlayRenderer } from "../view/overlay-renderer";
import { Tool } from "./tool";
import type { PointerInput } from "./tool";

export class BrushTool extends Tool {
  readonly title: string = "Brush";
  readonly shortcut: string = "B";
  readonly hint: string = "Drag to paint. Right-drag erases. [ and ] change the size.";
  private path: Point[] = [];
  private cursor: Point | null = null;
  private isErasing = false;

  protected get label(): number {
    return this.isErasing ? NO_LABEL : this.state.label;
  }

  onPointerDown({ point, isSubtractive }: PointerInput): boolean {
    this.path = [point];
    this.cursor = point;
    this.isErasing = isSubtractive;
    return true;
  }

  override onDrag({ point }: PointerInput): void {
    if (this.path.length) this.path.push(point);
    this.cursor = point;
  }

  onPointerUp(): void {
    const { state } = this;
    if (this.path.length) {
      const shape = bufferPath(this.path, state.brushRadius * this.viewport.resolution);
      reportLockedArea(state, shape);
      state.commit(paintShape(state.document, shape, this.label, state.photoShape));
    }
    this.cancel();
  }

  cancel(): void {
    this.path = [];
    this.isErasing = false;
  }

  override onHover(input: PointerInput | null): void {
    this.cursor = input?.point ?? null;
  }

  override draw(renderer: OverlayRenderer): void {
    const color = getLabelColor(this.state.scheme, this.label);
    if (this.path.length) renderer.drawStroke(this.path, color, this.state.brushRadius);
    if (this.cursor) renderer.drawCircle(this.cursor, this.state.brushRadius, color);
  }
}

export class EraserTool extends BrushTool {
  override readonly title = "Eraser";
  override readonly shortcut = "E";
  override readonly hint = "Drag to erase. Erasing inside a region makes a hole. [ and ] change the size.";

  protected override get label(): number {
    return NO_LABEL;
  }
}
