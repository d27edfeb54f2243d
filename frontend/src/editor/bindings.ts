/** Binds actions to their keys and buttons. */

import { createElement, getElementById, queryAll, setChildren } from "../dom";
import type { Action } from "./actions";
import type { Canvas } from "./canvas";
import type { EditorState } from "./state";

/** Holding H for longer than this hides the regions only until it is released. */
const MIN_HOLD_DURATION_MS = 300;
const REPEATABLE_KEYS = new Set(["[", "]", "+", "=", "-", "Ctrl+Z", "Ctrl+Y", "Ctrl+Shift+Z"]);

/** Returns a name as in `Action.keys`. */
function getKeyName(event: KeyboardEvent): string {
  // Digits are matched by physical key, because AZERTY needs Shift for them.
  const isDigit = !event.altKey && event.code.startsWith("Digit") && !/[[\]?+=]/.test(event.key);
  const key = isDigit ? event.code.replace("Digit", "") : event.key;
  const isLetter = /^[a-z]$/i.test(key);
  const hasCtrl = (event.ctrlKey && !event.altKey) || event.metaKey;
  const hasShift = event.shiftKey && (isLetter || key.length > 1);
  return `${hasCtrl ? "Ctrl+" : ""}${hasShift ? "Shift+" : ""}${isLetter ? key.toUpperCase() : key}`;
}

/** Dialogs and text fields receive every key, and other focused controls receive Enter and Space. */
function isHandledByControl({ target, key, ctrlKey, metaKey }: KeyboardEvent): boolean {
  if (document.querySelector("dialog[open]") || !(target instanceof Element)) return true;
  if (target.matches("textarea, input[type=text]")) return true;
  const isActivationKey = !ctrlKey && !metaKey && (key === "Enter" || key === " ");
  return isActivationKey && target.matches("button, a, summary, select, input");
}

function runAction(action: Action): void {
  if (action.isEnabled?.() !== false) action.run();
}

export function bindKeys(actions: Record<string, Action>, state: EditorState, canvas: Canvas): void {
  const actionByKey = new Map(Object.values(actions).flatMap((action) => action.keys.map((key) => [key, action])));
  let hidePressTime = 0;

  function setSpacePressed(isPressed: boolean): void {
    canvas.pointers.isSpacePressed = isPressed;
    canvas.viewport.element.classList.toggle("panning", isPressed);
  }

  addEventListener("keydown", (event) => {
    const keyName = getKeyName(event);
    const action = actionByKey.get(keyName);
    if (isHandledByControl(event) || !(action || keyName === " ")) return;
    event.preventDefault();
    if (event.repeat && !REPEATABLE_KEYS.has(keyName)) return;
    if (action === actions.hide) hidePressTime = event.timeStamp;
    if (action) runAction(action);
    else setSpacePressed(true);
  });
  addEventListener("keyup", (event) => {
    if (event.key === " ") setSpacePressed(false);
    const isHideKey = actionByKey.get(getKeyName(event)) === actions.hide && !isHandledByControl(event);
    if (isHideKey && event.timeStamp - hidePressTime > MIN_HOLD_DURATION_MS) {
      state.setDisplayOptions({ hideRegions: false });
    }
  });
  addEventListener("blur", () => setSpacePressed(false));

  const shortcuts = [
    ...Object.values(actions).filter(({ keys }) => keys.length),
    { title: "Pan (or drag with the middle button or two fingers)", keys: ["Space"] },
  ];
  const rows = shortcuts.map(({ title, keys }) =>
    createElement(
      "div",
      {},
      createElement("dt", {}, title),
      createElement("dd", {}, createElement("kbd", {}, keys[0])),
    ),
  );
  setChildren(getElementById("key-list"), ...rows);
}

export function bindButtons(actions: Record<string, Action>, state: EditorState): void {
  for (const button of queryAll<HTMLButtonElement>("[data-action]")) {
    const action = actions[button.dataset.action ?? ""];
    button.title = action.keys.length ? `${action.title} (${action.keys[0]})` : action.title;
    if (!button.textContent.trim()) button.ariaLabel = action.title;
    button.addEventListener("click", (event) => {
      if (event.detail) button.blur(); // After a pointer click, Space and Enter keep their canvas shortcuts.
      runAction(action);
    });
    const renderButton = (): void => {
      button.disabled = action.isEnabled?.() === false;
      if (action.isPressed) button.ariaPressed = String(action.isPressed());
    };
    state.subscribe(["photo", "document", "selection", "tool", "display", "proposals"], renderButton);
    renderButton();
  }
}
