import { findRegionAt, isEditable } from "../../document/annotation-document";
import { findIntersectingRegions } from "../../document/selection";
import { findNearestHandle, moveHandle } from "../../document/vertices";
import type { Handle } from "../../document/vertices";
import { createRectangle, getBounds, intersectsBounds } from "../../geometry/shapes";
import type { Point, Shape } from "../../geometry/shapes";
import { ACCENT_COLOR } from "../labels";
import { reportLockedRegions } from "../locked-regions";
import type { EditorState } from "../state";
import type { OverlayRenderer } from "../view/overlay-renderer";
import type { Viewport } from "../view/viewport";
import { Tool } from "./tool";
import type { PointerInput, ToolKey } from "./tool";

const MAX_DRAWN_HANDLES = 500;
const HANDLE_COLOR = "#fff";
// In screen pixels.
const HANDLE_RADIUS = 5;
const SELECTED_VERTEX_RADIUS = 8;

type Gesture =
  { kind: "handle"; handle: Handle; end: Point } | { kind: "marquee"; start: Point; end: Point } | { kind: "click" };

export class SelectTool extends Tool {
  readonly title = "Select and reshape";
  readonly shortcut = "V";
  readonly hint = "Click to select, Shift adds. Drag a vertex, or an edge to add one. Right-click deletes a vertex.";
  override readonly permission = "view";
  private gesture: Gesture | null = null;
  private hoveredHandle: Handle | undefined;
  private selectedVertex: Handle | undefined;

  constructor(state: EditorState, viewport: Viewport) {
    super(state, viewport);
    // A handle refers to a region of the selection at the time that it was found.
    state.subscribe(["selection"], () => (this.hoveredHandle = this.selectedVertex = undefined));
  }

  get hasSelectedVertex(): boolean {
    return this.selectedVertex !== undefined;
  }

  deleteSelectedVertex(): void {
    if (this.selectedVertex) this.commitHandle(this.selectedVertex, null);
  }

  onPointerDown(input: PointerInput): boolean {
    const { point, isAdditive } = input;
    const handle = !isAdditive && this.findHandle(input);
    if (handle) this.gesture = { kind: "handle", handle, end: handle.point };
    else this.gesture = isAdditive ? { kind: "marquee", start: point, end: point } : { kind: "click" };
    return this.gesture.kind !== "click";
  }

  override onDrag({ point, isDragging }: PointerInput): void {
    if (isDragging && this.gesture && this.gesture.kind !== "click") this.gesture.end = point;
  }

  onPointerUp(input: PointerInput): void {
    const { gesture, state } = this;
    this.cancel();
    if (gesture?.kind === "handle") {
      this.releaseHandle(gesture.handle, input);
    } else if (gesture?.kind === "marquee" && input.isDragging) {
      const marquee = createMarquee(gesture.start, input.point);
      state.setSelection([...state.selection, ...findIntersectingRegions(state.document.regions, marquee)]);
    } else if (gesture && !input.isDragging) {
      this.selectAt(input);
    }
    state.emitChange("tool");
  }

  override onKeyDown(key: ToolKey): boolean {
    const vertex = this.hoveredHandle?.isOnEdge === false ? this.hoveredHandle : this.selectedVertex;
    if (key !== "delete" || !vertex) return false;
    this.commitHandle(vertex, null);
    return true;
  }

  cancel(): void {
    this.gesture = null;
    this.hoveredHandle = this.selectedVertex = undefined;
  }

  override onHover(input: PointerInput | null): void {
    const handle = input && this.findHandle(input);
    this.hoveredHandle = handle && isEditable(handle.region) ? handle : undefined;
  }

  override draw(renderer: OverlayRenderer): void {
    const { gesture, hoveredHandle, selectedVertex } = this;
    if (this.state.canEdit) this.drawVertices(renderer);
    if (selectedVertex) renderer.drawCircle(selectedVertex.point, SELECTED_VERTEX_RADIUS, HANDLE_COLOR, ACCENT_COLOR);
    if (gesture?.kind === "marquee") {
      renderer.drawShapes([createMarquee(gesture.start, gesture.end)], ACCENT_COLOR, `${ACCENT_COLOR}22`);
    } else if (gesture?.kind === "handle") {
      renderer.drawLine([gesture.handle.previousPoint, gesture.end, gesture.handle.nextPoint], HANDLE_COLOR);
      renderer.drawCircle(gesture.end, HANDLE_RADIUS, HANDLE_COLOR, ACCENT_COLOR);
    } else if (hoveredHandle) {
      const fillColor = hoveredHandle.isOnEdge ? undefined : ACCENT_COLOR;
      renderer.drawCircle(hoveredHandle.point, HANDLE_RADIUS, HANDLE_COLOR, fillColor);
    }
  }

  private drawVertices(renderer: OverlayRenderer): void {
    const [left, top, right, bottom] = renderer.visibleBounds;
    const vertices = [...this.state.selection]
      .filter((region) => isEditable(region) && intersectsBounds(getBounds(region.polygons), renderer.visibleBounds))
      .slice(0, MAX_DRAWN_HANDLES)
      .flatMap((region) => region.polygons.flat(2))
      .filter(([x, y]) => x >= left && x <= right && y >= top && y <= bottom);
    if (vertices.length <= MAX_DRAWN_HANDLES) renderer.drawHandles(vertices, HANDLE_COLOR);
  }

  private findHandle({ point, hitTolerance }: PointerInput): Handle | undefined {
    return this.state.canEdit ? findNearestHandle(this.state.selection, point, hitTolerance) : undefined;
  }

  private releaseHandle(handle: Handle, input: PointerInput): void {
    if (input.isDragging) this.commitHandle(handle, input.point);
    else if (input.isSubtractive && !handle.isOnEdge) this.commitHandle(handle, null);
    else if (handle.isOnEdge || this.state.isMultiSelect) this.selectAt(input);
    else this.selectedVertex = handle;
  }

  private commitHandle(handle: Handle, target: Point | null): void {
    const { state } = this;
    if (reportLockedRegions(state, [handle.region])) return;
    const result = moveHandle(state.document, handle, target, state.photoShape);
    state.commit(result, (newRegion) => newRegion.label === handle.region.label);
  }

  private selectAt({ point, isAdditive }: PointerInput): void {
    this.state.selectRegion(findRegionAt(this.state.document, point), isAdditive);
  }
}

function createMarquee(a: Point, b: Point): Shape {
  return createRectangle([Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])]);
}
