import { getUserId } from "../../api/client";
import { NO_LABEL, paintShape } from "../../document/annotation-document";
import type { AnnotationDocument } from "../../document/annotation-document";
import { fillRings, simplifyPath } from "../../geometry/clip";
import { computeDistance } from "../../geometry/shapes";
import type { Point } from "../../geometry/shapes";
import { readStoredValue, writeStoredValue } from "../../sync/local-storage";
import { ACCENT_COLOR, getLabelColor } from "../labels";
import { reportLockedArea } from "../locked-regions";
import type { OverlayRenderer } from "../view/overlay-renderer";
import { Tool } from "./tool";
import type { PointerInput, ToolKey } from "./tool";

const MIN_POINT_COUNT = 3;
// Relative to the hit tolerance.
const DRAG_CLOSE_TOLERANCE_RATIO = 3;
const DUPLICATE_POINT_TOLERANCE_RATIO = 1 / 3;
// In screen pixels.
const START_MARKER_RADIUS = 5;
const HOVERED_START_MARKER_RADIUS = 9;

/** The storage format of an open polygon. */
interface StoredPolygon {
  steps: Point[][];
  label: number;
}

/** An open polygon survives a change of tool, a change of photo and a reload. */
export class PolygonTool extends Tool {
  readonly title = "Polygon";
  readonly shortcut = "P";
  readonly hint = "Click the corners, or drag to trace. Enter or the first point closes it. With None, it subtracts.";
  /** One per click or drag, which is the unit of undo. */
  private segments: Point[][] = [];
  /** Valid only while `document` is current: older edits that were undone later have to be redone first. */
  private undone: { segments: Point[][]; document: AnnotationDocument } | null = null;
  private dragPath: Point[] = [];
  private cursor: PointerInput | null = null;
  private isSubtracting = false;
  /** The open polygon's label while another tool is active. */
  private suspendedLabel: number | null = null;

  override get hasPendingInput(): boolean {
    return this.segments.length > 0;
  }

  private get storageKey(): string {
    return `gusset-outline:${getUserId()}:${this.state.workspace?.photo.id}`;
  }

  private get points(): Point[] {
    return [...this.segments.flat(), ...this.dragPath];
  }

  private get label(): number {
    return this.isSubtracting ? NO_LABEL : (this.suspendedLabel ?? this.state.label);
  }

  onPointerDown({ point, isSubtractive }: PointerInput): boolean {
    if (!this.segments.length) this.isSubtracting = isSubtractive;
    this.dragPath = [point];
    return true;
  }

  override onDrag(input: PointerInput): void {
    if (input.isDragging && this.dragPath.length) this.dragPath.push(input.point);
    this.cursor = input;
  }

  onPointerUp(input: PointerInput): void {
    if (!this.dragPath.length) return;
    const { point, isDragging, hitTolerance } = input;
    const segment = simplifyPath(this.dragPath, this.viewport.resolution);
    const lastPoint = this.segments.at(-1)?.at(-1);
    const isClosing = this.isAtStart(point, hitTolerance * (isDragging ? DRAG_CLOSE_TOLERANCE_RATIO : 1));
    const isDuplicate = lastPoint && computeDistance(lastPoint, point) < hitTolerance * DUPLICATE_POINT_TOLERANCE_RATIO;
    this.dragPath = [];
    this.undone = null;
    if (isDragging || !(isClosing || isDuplicate)) this.segments.push(segment);
    if (isClosing) this.commitPolygon();
    this.storePolygon();
  }

  override onDoubleClick(): void {
    this.commitPolygon();
  }

  override onKeyDown(key: ToolKey): boolean {
    const undoneSegments = this.undone?.document === this.state.document ? this.undone.segments : [];
    if (key === "redo" && undoneSegments.length) this.segments.push(...undoneSegments.splice(-1));
    else if (!this.segments.length) return false;
    else if (key === "enter") this.commitPolygon();
    else if (key === "escape") this.cancel();
    else if (key === "undo" || key === "delete") {
      this.undone = { segments: [...undoneSegments, ...this.segments.splice(-1)], document: this.state.document };
    }
    this.storePolygon();
    return true;
  }

  cancel(): void {
    this.resetPolygon();
    this.storePolygon();
  }

  override onInterrupt(): void {
    this.dragPath = [];
  }

  override onExit(): void {
    this.dragPath = [];
    if (this.segments.length) this.suspendedLabel = this.state.label;
  }

  override onEnter(): void {
    const label = this.suspendedLabel;
    this.suspendedLabel = null;
    if (label !== null) this.state.setToolOptions({ label });
  }

  override onPhotoChange(): void {
    this.resetPolygon();
    const stored = this.state.canEdit && readStoredValue<StoredPolygon>(this.storageKey);
    if (!stored) return;
    this.segments = stored.steps;
    this.state.setToolOptions({ tool: "polygon", label: stored.label });
  }

  override onHover(input: PointerInput | null): void {
    this.cursor = input;
  }

  override draw(renderer: OverlayRenderer): void {
    const { points, cursor } = this;
    if (!points.length) return;
    const color = getLabelColor(this.state.scheme, this.label);
    const segmentEnds = this.segments.map((segment) => segment[segment.length - 1]);
    const isStartHovered = cursor && this.isAtStart(cursor.point, cursor.hitTolerance);
    renderer.drawLine(cursor ? [...points, cursor.point] : points, color);
    renderer.drawHandles(segmentEnds, color);
    renderer.drawCircle(points[0], isStartHovered ? HOVERED_START_MARKER_RADIUS : START_MARKER_RADIUS, ACCENT_COLOR);
  }

  private resetPolygon(): void {
    this.segments = [];
    this.undone = null;
    this.dragPath = [];
    this.isSubtracting = false;
    this.suspendedLabel = null;
  }

  private storePolygon(): void {
    const stored: StoredPolygon = { steps: this.segments, label: this.label };
    writeStoredValue(this.storageKey, this.segments.length ? stored : null);
  }

  /** Whether the path has left the `tolerance` around its first point, and `target` is within it. */
  private isAtStart(target: Point, tolerance: number): boolean {
    const { points } = this;
    if (points.length < MIN_POINT_COUNT || computeDistance(points[0], target) >= tolerance) return false;
    return points.some((point) => computeDistance(point, points[0]) > tolerance);
  }

  private commitPolygon(): void {
    const { state, points } = this;
    if (points.length < MIN_POINT_COUNT) return;
    const shape = fillRings([points]);
    reportLockedArea(state, shape);
    state.commit(paintShape(state.document, shape, this.label, state.photoShape));
    this.cancel();
  }
}
