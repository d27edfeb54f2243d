import type { PointerInput, Tool } from "./tools/tool";
import type { Overlay } from "./view/overlay";
import type { Viewport } from "./view/viewport";

const MIDDLE_BUTTON = 1;
const RIGHT_BUTTON = 2;
const PEN_ERASER_BUTTON = 5;
// In screen pixels.
const MOUSE_DRAG_THRESHOLD = 4;
const TOUCH_DRAG_THRESHOLD = 8;
const MOUSE_HIT_TOLERANCE = 9;
const TOUCH_HIT_TOLERANCE = 20;

interface Press {
  downEvent: PointerEvent;
  isDragging: boolean;
  /** Whether the tool handles the drag. If not, it pans the view. */
  isCaptured: boolean;
}

/** Routes mouse, pen and touch input to the active tool, or leaves it to the viewport to pan and zoom. */
export class PointerController {
  isSpacePressed = false;
  /** Whether a tool has received a press on the displayed photo. */
  wasPressed = false;
  onPress?: () => void;
  private press: Press | null = null;
  /** Palm rejection: after pen input, touches only pan and zoom. */
  private hasPen = false;

  constructor(
    private readonly viewport: Viewport,
    private readonly overlay: Overlay,
    private readonly getActiveTool: () => Tool,
  ) {
    const { element } = viewport;
    viewport.shouldPan = () => !this.press?.isCaptured;
    // In the capture phase, so that `isCaptured` is set before OpenLayers calls `shouldPan`.
    element.addEventListener("pointerdown", (event) => this.onPointerDown(event), { capture: true });
    addEventListener("pointermove", (event) => this.onPointerMove(event));
    addEventListener("pointerup", (event) => this.onPointerUp(event));
    addEventListener("pointercancel", () => this.interruptPress());
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("pointerleave", () => this.dispatchToTool((tool) => tool.onHover?.(null)));
    element.addEventListener("dblclick", () => this.dispatchToTool((tool) => tool.onDoubleClick?.()));
  }

  private onPointerDown(event: PointerEvent): void {
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    this.hasPen ||= event.pointerType === "pen";
    if (event.pointerType === "touch" && this.hasPen) return;
    if (this.press) return this.interruptPress();
    if (this.isSpacePressed || event.button === MIDDLE_BUTTON || !event.isPrimary) return;
    const press = { downEvent: event, isDragging: false, isCaptured: false };
    this.press = press;
    this.wasPressed = true;
    this.onPress?.();
    this.dispatchToTool((tool) => (press.isCaptured = tool.onPointerDown(this.createInput(event))));
  }

  private onPointerMove(event: PointerEvent): void {
    const { press } = this;
    if (press?.downEvent.pointerId === event.pointerId) {
      const distance = Math.hypot(event.clientX - press.downEvent.clientX, event.clientY - press.downEvent.clientY);
      press.isDragging ||= distance > (event.pointerType === "mouse" ? MOUSE_DRAG_THRESHOLD : TOUCH_DRAG_THRESHOLD);
      if (!press.isCaptured) return;
      const coalescedEvents = event.getCoalescedEvents?.() ?? [];
      const samples = coalescedEvents.length ? coalescedEvents : [event];
      this.dispatchToTool((tool) => samples.forEach((sample) => tool.onDrag?.(this.createInput(sample))));
    } else if (event.pointerType !== "touch" && this.viewport.element.contains(event.target as Node)) {
      const isPanning = this.isSpacePressed || event.buttons;
      this.dispatchToTool((tool) => tool.onHover?.(isPanning ? null : this.createInput(event)));
    }
  }

  private onPointerUp(event: PointerEvent): void {
    if (this.press?.downEvent.pointerId !== event.pointerId) return;
    const input = this.createInput(event);
    this.press = null;
    this.dispatchToTool((tool) => tool.onPointerUp(input));
  }

  private interruptPress(): void {
    this.press = null;
    this.dispatchToTool((tool) => tool.onInterrupt());
  }

  private dispatchToTool(handler: (tool: Tool) => unknown): void {
    if (!this.viewport.map.getView().isDef()) return;
    handler(this.getActiveTool());
    this.overlay.requestRedraw();
  }

  private createInput(event: PointerEvent): PointerInput {
    const downEvent = this.press?.downEvent;
    const hitTolerance = event.pointerType === "touch" ? TOUCH_HIT_TOLERANCE : MOUSE_HIT_TOLERANCE;
    return {
      point: this.viewport.getEventPoint(event),
      isAdditive: event.shiftKey || event.ctrlKey || event.metaKey,
      isSubtractive: downEvent
        ? downEvent.altKey || [RIGHT_BUTTON, PEN_ERASER_BUTTON].includes(downEvent.button)
        : event.altKey,
      isDragging: this.press?.isDragging ?? false,
      hitTolerance: hitTolerance * this.viewport.resolution,
    };
  }
}
