/** The page of the region editor, for labeling and for review. */

import type { EditorConfig } from "../api/types";
import { readPageConfig } from "../dom";
import { createActions } from "../editor/actions";
import { Answers } from "../editor/answers";
import { bindButtons, bindKeys } from "../editor/bindings";
import { Canvas } from "../editor/canvas";
import { EditorController } from "../editor/editor-controller";
import { blockRetargetedDoubleClicks } from "../editor/input-guards";
import { mountCommentsPanel } from "../editor/panels/comments";
import { ComparisonPanel } from "../editor/panels/comparison";
import { mountControlsPanel } from "../editor/panels/controls";
import { mountQueueStatus } from "../editor/panels/queue-status";
import { mountRegionsPanel } from "../editor/panels/regions";
import { mountStatusPanel } from "../editor/panels/status";
import { EditorState } from "../editor/state";

const config = readPageConfig<EditorConfig>();
const state = new EditorState(config.scheme, config.canEdit);
const canvas = new Canvas(state);
const controller = new EditorController(config, state, canvas);
const answers = new Answers(state, canvas, controller);
const comparison = new ComparisonPanel(state, canvas, controller);
const actions = createActions({ state, canvas, controller, answers, comparison });

mountStatusPanel(state, controller, answers);
mountRegionsPanel(state, canvas.viewport);
mountControlsPanel(state, canvas, controller);
mountCommentsPanel(state, answers);
if (controller.queue) mountQueueStatus(config, controller.queue);
bindKeys(actions, state, canvas);
bindButtons(actions, state);
blockRetargetedDoubleClicks();
state.setToolOptions({ tool: config.canEdit && config.mode !== "review" ? "smart" : "select" });
if (config.mode === "review") comparison.toggle();

// For end-to-end tests and benchmarks.
Object.assign(window, { gusset: { state, controller, viewport: canvas.viewport, smart: canvas.smartTool } });
void controller.start();
