import { containsPoint } from "../../geometry/shapes";
import { Tool } from "./tool";
import type { PointerInput } from "./tool";

export class CommentTool extends Tool {
  readonly title = "Pin a comment";
  readonly shortcut = "C";
  readonly hint = "Click where something needs to change, then say what.";
  override readonly permission = "review";

  onPointerDown(): boolean {
    return false;
  }

  onPointerUp({ point, isDragging }: PointerInput): void {
    if (isDragging || !containsPoint(this.state.photoShape, point)) return;
    this.state.comments = [...this.state.comments, { x: point[0], y: point[1], text: "" }];
    this.state.emitChange("comments");
  }

  cancel(): void {
    // The tool has no state.
  }
}
