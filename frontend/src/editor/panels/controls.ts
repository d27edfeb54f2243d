/** The sliders, the active tool's hint, and the pre-fill selector. */

import { createElement, getElementById, queryAll, setChildren } from "../../dom";
import { readStoredValue, writeStoredValue } from "../../sync/local-storage";
import type { Canvas } from "../canvas";
import type { EditorController } from "../editor-controller";
import type { EditorState } from "../state";
import { getSizeOption } from "../tool-size";

const OPACITY_STORAGE_KEY = "gusset-opacity";

export function mountControlsPanel(state: EditorState, canvas: Canvas, controller: EditorController): void {
  mountSizeSlider(state);
  mountDisplaySliders(state);
  mountProposalSelect(state, controller);
  state.subscribe(["tool"], () => (getElementById("hint").textContent = state.canEdit ? canvas.activeTool.hint : ""));
}

/** The slider is logarithmic. */
function mountSizeSlider(state: EditorState): void {
  const slider = getElementById<HTMLInputElement>("size");
  slider.oninput = () => {
    const option = getSizeOption(state.tool);
    if (option) state.setToolOptions({ [option.key]: 2 ** slider.valueAsNumber });
  };
  state.subscribe(["tool"], () => {
    const option = getSizeOption(state.tool);
    // Not `hidden`: the region list below must not move when clicking it changes the tool.
    getElementById("size-control").style.visibility = option ? "" : "hidden";
    if (!option) return;
    const { min, max, key, title } = option;
    Object.assign(slider, { min: Math.log2(min), max: Math.log2(max), value: Math.log2(state[key]) });
    getElementById("size-title").textContent = title;
  });
}

function mountDisplaySliders(state: EditorState): void {
  state.setDisplayOptions({ opacity: readStoredValue<number>(OPACITY_STORAGE_KEY) ?? state.display.opacity });
  for (const slider of queryAll<HTMLInputElement>("[data-display]")) {
    const name = slider.dataset.display as "opacity" | "brightness" | "contrast";
    slider.valueAsNumber = state.display[name];
    slider.oninput = () => state.setDisplayOptions({ [name]: slider.valueAsNumber });
    slider.onchange = () => writeStoredValue(OPACITY_STORAGE_KEY, state.display.opacity);
  }
}

function mountProposalSelect(state: EditorState, controller: EditorController): void {
  const select = getElementById<HTMLSelectElement>("proposal-select");
  select.onchange = () => {
    controller.selectProposal(Number(select.value) || null);
    select.blur(); // A focused select would treat letter shortcuts as type-ahead.
  };
  state.subscribe(["proposals", "document"], () => {
    const proposals = state.workspace?.proposals ?? [];
    const { proposalId } = state.document;
    const isOutdated = proposalId !== null && !proposals.some(({ id }) => id === proposalId);
    setChildren(
      select,
      ...proposals.map(({ id, name }) => createElement("option", { value: String(id) }, name)),
      isOutdated && createElement("option", { value: String(proposalId), disabled: true }, "An earlier version"),
      createElement("option", { value: "" }, "No pre-fill"),
    );
    select.value = String(proposalId ?? "");
    select.disabled = !proposals.length || !state.canEdit;
  });
}
