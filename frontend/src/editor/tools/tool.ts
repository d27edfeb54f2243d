import type { Point } from "../../geometry/shapes";
import type { EditorState } from "../state";
import type { OverlayRenderer } from "../view/overlay-renderer";
import type { Viewport } from "../view/viewport";

export interface PointerInput {
  /** In photo pixels. */
  point: Point;
  /** Shift, Ctrl or Cmd is pressed. */
  isAdditive: boolean;
  /** Alt, the right button or a pen's eraser is pressed. */
  isSubtractive: boolean;
  /** The pointer has moved past the drag threshold since it was pressed. */
  isDragging: boolean;
  /** The radius for hit tests, in photo pixels. */
  hitTolerance: number;
}

export type ToolKey = "enter" | "escape" | "delete" | "undo" | "redo";

/** A state machine that turns pointer input into one commit per gesture. */
export abstract class Tool {
  abstract readonly title: string;
  abstract readonly shortcut: string;
  abstract readonly hint: string;
  readonly permission: "view" | "edit" | "review" = "edit";

  constructor(
    protected readonly state: EditorState,
    protected readonly viewport: Viewport,
  ) {}

  /** Whether the tool holds uncommitted input between gestures. It stays visible, and blocks submission. */
  get hasPendingInput(): boolean {
    return false;
  }

  /** Returns true to receive `onDrag`, or false to let the drag pan the view. */
  abstract onPointerDown(input: PointerInput): boolean;
  abstract onPointerUp(input: PointerInput): void;
  /** Discards all uncommitted input. */
  abstract cancel(): void;
  onDrag?(input: PointerInput): void;
  /** `input` is null when the pointer leaves the viewport. */
  onHover?(input: PointerInput | null): void;
  onDoubleClick?(): void;
  /** Returns true if the tool consumed `key`, which then has no other effect. */
  onKeyDown?(key: ToolKey): boolean;
  onEnter?(): void;
  draw?(renderer: OverlayRenderer): void;

  /** The current press was aborted, for example by a second finger. */
  onInterrupt(): void {
    this.cancel();
  }

  /** Another tool became active. */
  onExit(): void {
    this.cancel();
  }

  /** Called on every tool, active or not. */
  onPhotoChange(): void {
    this.cancel();
  }
}
