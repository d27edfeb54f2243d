import { createSliceShape, sliceRegions } from "../../document/selection";
import { showToast } from "../../dom";
import { simplifyPath } from "../../geometry/clip";
import type { Point } from "../../geometry/shapes";
import { ACCENT_COLOR } from "../labels";
import { reportLockedArea } from "../locked-regions";
import type { OverlayRenderer } from "../view/overlay-renderer";
import { Tool } from "./tool";
import type { PointerInput } from "./tool";

export class SliceTool extends Tool {
  readonly title = "Slice";
  readonly shortcut = "K";
  readonly hint = "Drag right across a region to cut it in two.";
  private path: Point[] = [];

  onPointerDown({ point }: PointerInput): boolean {
    this.path = [point];
    return true;
  }

  override onDrag({ point }: PointerInput): void {
    if (this.path.length) this.path.push(point);
  }

  onPointerUp({ isDragging }: PointerInput): void {
    const { state } = this;
    const path = simplifyPath(this.path, this.viewport.resolution);
    this.cancel();
    if (!isDragging || !path.length) return;
    const result = sliceRegions(state.document, state.selection, path);
    if (!reportLockedArea(state, createSliceShape(path)) && result === state.document) {
      showToast("Start and end the cut outside the region.");
    }
    state.commit(result);
  }

  cancel(): void {
    this.path = [];
  }

  override draw(renderer: OverlayRenderer): void {
    if (this.path.length) renderer.drawLine(this.path, ACCENT_COLOR);
  }
}
