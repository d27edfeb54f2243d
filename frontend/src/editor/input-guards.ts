/** Guards against a double click or a repeated key acting on something that appeared after the first press. */

import { isRepeatedClick, queryAll } from "../dom";

const DOUBLE_CLICK_INTERVAL_MS = 500;
/** In screen pixels. */
const DOUBLE_CLICK_RADIUS = 8;

/** Blocks answers (submit, approve, return, skip) to a photo that has only just appeared. */
export class AnswerGuard {
  isActive = false;
  private readonly buttons = queryAll("[data-answer]");
  private timer = 0;

  constructor() {
    for (const button of this.buttons) {
      // The system's double-click interval can be longer than DOUBLE_CLICK_INTERVAL_MS.
      button.addEventListener("click", (event) => isRepeatedClick(event) && event.stopImmediatePropagation(), true);
      // Holding Enter on a focused button would click it repeatedly.
      button.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
    }
  }

  activate(): void {
    this.setActive(true);
    this.timer = window.setTimeout(() => this.setActive(false), DOUBLE_CLICK_INTERVAL_MS);
  }

  /** Call after an edit, which shows that the user has seen the photo. */
  deactivate(): void {
    this.setActive(false);
  }

  private setActive(isActive: boolean): void {
    clearTimeout(this.timer);
    this.isActive = isActive;
    for (const button of this.buttons) button.ariaDisabled = isActive ? "true" : null;
  }
}

/** Discards the second press of a double click on a button if another element has moved under the pointer. */
export function blockRetargetedDoubleClicks(): void {
  let firstClick: { button: Element; event: MouseEvent } | null = null;
  const isRetargeted = ({ target }: MouseEvent): boolean => !!firstClick && !firstClick.button.contains(target as Node);

  function onClick(event: MouseEvent): void {
    if (!isRepeatedClick(event)) {
      const button = (event.target as Element).closest("button");
      firstClick = button && { button, event };
    } else if (isRetargeted(event)) {
      event.preventDefault();
      event.stopPropagation();
    }
  }

  // Tools act on pointer events, which have no click count.
  function onPointerDown(event: PointerEvent): void {
    if (!firstClick || !isRetargeted(event)) return;
    const { timeStamp, clientX, clientY } = firstClick.event;
    const distance = Math.hypot(event.clientX - clientX, event.clientY - clientY);
    if (event.timeStamp - timeStamp < DOUBLE_CLICK_INTERVAL_MS && distance < DOUBLE_CLICK_RADIUS) {
      event.stopPropagation();
    }
  }

  addEventListener("click", onClick, true);
  addEventListener("pointerdown", onPointerDown, true);
}
