/** Every command that a key or a button can run. A button names its action in `data-action`. */

import { NO_LABEL } from "../document/annotation-document";
import type { AnnotationDocument } from "../document/annotation-document";
import { fillHoles, joinRegions, relabelRegions, toggleLock } from "../document/selection";
import type { Selection } from "../document/selection";
import { getElementById, showToast } from "../dom";
import type { Answers } from "./answers";
import type { Canvas } from "./canvas";
import type { EditorController } from "./editor-controller";
import { reportLockedRegions } from "./locked-regions";
import type { ComparisonPanel } from "./panels/comparison";
import type { DisplayOptions, EditorState } from "./state";
import { getSizeOption } from "./tool-size";
import type { Tool, ToolKey } from "./tools/tool";

export interface Action {
  title: string;
  /** As displayed. Ctrl also matches Cmd. */
  keys: string[];
  run(): void;
  isEnabled?(): boolean;
  isPressed?(): boolean;
}

export interface EditorContext {
  state: EditorState;
  canvas: Canvas;
  controller: EditorController;
  answers: Answers;
  comparison: ComparisonPanel;
}

type Actions = Record<string, Action>;

const SIZE_STEP_FACTOR = 1.25;
const ZOOM_STEP_FACTOR = 1.5;

export function createActions(context: EditorContext): Actions {
  return {
    ...createLabelActions(context),
    ...createToolActions(context),
    ...createEditActions(context),
    ...createViewActions(context),
    ...createPhotoActions(context),
    help: { title: "Keys", keys: ["?"], run: () => getElementById<HTMLDialogElement>("help-dialog").showModal() },
  };
}

function canEditPhoto(state: EditorState): boolean {
  return state.canEdit && state.workspace !== null;
}

/** Commits `operation` on the selection, and reports the locked regions that it skips. */
function editSelection(
  state: EditorState,
  operation: (document: AnnotationDocument, selection: Selection) => AnnotationDocument,
  unchangedMessage?: string,
): void {
  const hasLockedRegions = reportLockedRegions(state, state.selection);
  const result = operation(state.document, state.selection);
  if (result === state.document && !hasLockedRegions && unchangedMessage) showToast(unchangedMessage);
  state.commit(result, () => true);
}

function createLabelActions({ state }: EditorContext): Actions {
  const createEntry = (label: number, title: string): [string, Action] => [
    `label-${label}`,
    {
      title,
      keys: [String(label)],
      run() {
        state.setToolOptions(state.tool === "eraser" && label !== NO_LABEL ? { label, tool: "brush" } : { label });
        editSelection(state, (document, selection) => relabelRegions(document, selection, label));
      },
      isPressed: () => state.label === label,
      isEnabled: () => canEditPhoto(state),
    },
  ];
  const entries = state.scheme.labels.map(({ name }, i) => createEntry(i + 1, name));
  return Object.fromEntries([...entries, createEntry(NO_LABEL, "None")]);
}

function createToolActions({ state, canvas, answers }: EditorContext): Actions {
  const createAction = (name: string, { title, shortcut, permission }: Tool): Action => ({
    title,
    keys: [shortcut],
    run: () => state.setToolOptions({ tool: name }),
    isPressed: () => state.tool === name,
    isEnabled: () => ({ view: true, edit: canEditPhoto(state), review: answers.canReturn })[permission],
  });

  function scaleSize(factor: number): void {
    const option = getSizeOption(state.tool);
    if (!option) return;
    state.setToolOptions({ [option.key]: Math.min(option.max, Math.max(option.min, state[option.key] * factor)) });
  }

  return {
    ...Object.fromEntries(Object.entries(canvas.tools).map(([name, tool]) => [name, createAction(name, tool)])),
    "decrease-size": { title: "Smaller brush or reach", keys: ["["], run: () => scaleSize(1 / SIZE_STEP_FACTOR) },
    "increase-size": { title: "Larger brush or reach", keys: ["]"], run: () => scaleSize(SIZE_STEP_FACTOR) },
  };
}

function createEditActions({ state, canvas, controller }: EditorContext): Actions {
  const isEnabled = (): boolean => canEditPhoto(state);
  const hasSelection = (): boolean => isEnabled() && state.selection.size > 0;

  /** Runs `fallback` unless the active tool consumes `key`. */
  function dispatchKey(key: ToolKey, fallback?: () => void): void {
    if (!canvas.activeTool.onKeyDown?.(key)) fallback?.();
    state.emitChange("tool");
  }

  function clearSelection(): void {
    canvas.activeTool.cancel();
    state.setSelection([]);
  }

  function selectAll(): void {
    state.setToolOptions({ tool: "select" });
    state.setSelection(state.document.regions);
  }

  function deleteSelection(): void {
    editSelection(state, (document, selection) => relabelRegions(document, selection, NO_LABEL));
  }

  function selectNextProposal(): void {
    const proposals = state.workspace?.proposals ?? [];
    const index = proposals.findIndex((proposal) => proposal.id === state.document.proposalId);
    controller.selectProposal(proposals[(index + 1) % proposals.length].id);
  }

  return {
    finish: { title: "Close the polygon", keys: ["Enter"], run: () => dispatchKey("enter") },
    cancel: { title: "Cancel or deselect", keys: ["Escape"], run: () => dispatchKey("escape", clearSelection) },
    undo: { title: "Undo", keys: ["Ctrl+Z"], run: () => dispatchKey("undo", () => state.undo()), isEnabled },
    redo: {
      title: "Redo",
      keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
      run: () => dispatchKey("redo", () => state.redo()),
      isEnabled,
    },
    "select-all": { title: "Select all", keys: ["Ctrl+A"], run: selectAll },
    "multi-select": {
      title: "Each click or tap adds to the selection",
      keys: [],
      run: () => state.setToolOptions({ tool: "select", isMultiSelect: !state.isMultiSelect }),
      isPressed: () => state.isMultiSelect,
    },
    delete: {
      title: "Delete",
      keys: ["Delete", "Backspace"],
      run: () => dispatchKey("delete", deleteSelection),
      isEnabled,
    },
    "delete-regions": { title: "Delete the selected regions", keys: [], run: deleteSelection, isEnabled: hasSelection },
    "delete-vertex": {
      title: "Click or tap a vertex of a selected region, then remove it",
      keys: [],
      run: () => canvas.selectTool.deleteSelectedVertex(),
      isEnabled: () => canvas.selectTool.hasSelectedVertex,
    },
    join: {
      title: "Join",
      keys: ["J"],
      run: () => editSelection(state, joinRegions, "A box can't be joined."),
      isEnabled: () => hasSelection() && state.selection.size > 1,
    },
    "fill-holes": {
      title: "Fill holes",
      keys: ["I"],
      run: () => editSelection(state, fillHoles, "The selection has no holes to fill."),
      isEnabled: hasSelection,
    },
    lock: {
      title: "Lock or unlock",
      keys: ["L"],
      run: () => state.commit(toggleLock(state.document, state.selection), () => true),
      isEnabled: hasSelection,
      isPressed: () => hasSelection() && [...state.selection].every((region) => region.locked),
    },
    "next-proposal": {
      title: "The other model's pre-fill",
      keys: ["M"],
      run: selectNextProposal,
      isEnabled: () => isEnabled() && Boolean(state.workspace?.proposals.length),
    },
  };
}

function createViewActions({ state, canvas: { viewport }, comparison }: EditorContext): Actions {
  const createToggle = (
    name: "outlinesOnly" | "hideRegions" | "showDifferences",
    title: string,
    key: string,
  ): Action => ({
    title,
    keys: [key],
    run: () => state.setDisplayOptions({ [name]: !state.display[name] }),
    isPressed: () => state.display[name],
  });
  const createMapToggle = (name: NonNullable<DisplayOptions["modelMap"]>, title: string, key: string): Action => ({
    title,
    keys: [key],
    run: () => state.setDisplayOptions({ modelMap: state.display.modelMap === name ? null : name }),
    isPressed: () => state.display.modelMap === name,
    isEnabled: () => state.workspace?.proposals.some((proposal) => proposal[name]) ?? false,
  });
  return {
    hide: createToggle("hideRegions", "Hide regions (tap, or hold)", "H"),
    outlines: createToggle("outlinesOnly", "Outlines only", "O"),
    "heat-map": createMapToggle("heat_map", "Heat map", "G"),
    uncertainty: createMapToggle("uncertainty_map", "Uncertainty", "U"),
    compare: {
      title: "Compare side by side",
      keys: ["Q"],
      run: () => comparison.toggle(),
      isPressed: () => comparison.isOpen,
    },
    differences: createToggle("showDifferences", "Mark the differences", "W"),
    fit: { title: "Fit the photo", keys: ["F"], run: () => viewport.fitBounds() },
    "zoom-in": { title: "Zoom in", keys: ["+", "="], run: () => viewport.zoomBy(ZOOM_STEP_FACTOR) },
    "zoom-out": { title: "Zoom out", keys: ["-"], run: () => viewport.zoomBy(1 / ZOOM_STEP_FACTOR) },
  };
}

function createPhotoActions({ state, controller, answers }: EditorContext): Actions {
  const { navigator, config } = controller;
  const isEnabled = (): boolean => canEditPhoto(state);
  return {
    previous: { title: "Previous photo", keys: ["A"], run: () => navigator.browsePrevious() },
    next: {
      title: "Next photo",
      keys: ["D"],
      run: () => navigator.browseNext(),
      isEnabled: () => state.workspace !== null,
    },
    skip: { title: "Skip", keys: ["X"], run: () => answers.skip(), isEnabled },
    "submit-empty": {
      title: `No ${state.scheme.subject}`,
      keys: ["Shift+N"],
      run: () => answers.submitEmpty(),
      isEnabled: () => isEnabled() && !answers.isReviewing,
    },
    submit: { title: "Submit, or approve", keys: ["Ctrl+Enter"], run: () => answers.submit(false), isEnabled },
    approve: {
      title: "Submit and approve",
      keys: ["Ctrl+Shift+Enter"],
      run: () => answers.submit(true),
      isEnabled: () => isEnabled() && config.canReview && !config.isSoleContributor && !answers.isReviewing,
    },
    return: {
      title: "Return with a note",
      keys: ["R"],
      run() {
        if (answers.prepareReturn()) getElementById<HTMLDialogElement>("return-dialog").showModal();
      },
      isEnabled: () => answers.canReturn,
    },
  };
}
