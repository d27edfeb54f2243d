/** The area fraction of each label, and the list of regions. */

import { computeAreaByLabel } from "../../document/annotation-document";
import type { Region } from "../../document/annotation-document";
import {
  createButton,
  createElement,
  createSwatch,
  formatPercent,
  getElementById,
  isRepeatedClick,
  queryAll,
  setChildren,
} from "../../dom";
import { getArea, getBounds, intersectsBounds } from "../../geometry/shapes";
import { getLabelColor, getLabelName } from "../labels";
import type { EditorState } from "../state";
import type { Viewport } from "../view/viewport";

const INITIAL_ROW_LIMIT = 40;
const ROW_LIMIT_GROWTH_FACTOR = 4;

export function mountRegionsPanel(state: EditorState, viewport: Viewport): void {
  const list = getElementById("region-list");
  let rowByRegion = new Map<Region, HTMLButtonElement>();
  let rowLimit = INITIAL_ROW_LIMIT;

  const formatArea = (area: number): string => formatPercent(area / getArea(state.photoShape));

  function createRow(region: Region): HTMLButtonElement {
    const bounds = getBounds(region.polygons);
    const row = createElement(
      "button",
      { type: "button", className: "row" },
      createSwatch(getLabelColor(state.scheme, region.label)),
      `${getLabelName(state.scheme, region.label)}${region.box ? " (box)" : ""}${region.locked ? " (locked)" : ""}`,
      createElement("span", { className: "numeric" }, !region.box && formatArea(getArea(region.polygons))),
    );
    row.onclick = (event) => {
      if (isRepeatedClick(event)) return viewport.fitBounds(bounds);
      state.setToolOptions({ tool: "select" });
      state.selectRegion(region, event.shiftKey || event.ctrlKey || event.metaKey);
      if (!intersectsBounds(bounds, viewport.visibleBounds)) viewport.fitBounds(bounds);
    };
    return row;
  }

  function renderLabelAreas(): void {
    const areaByLabel = computeAreaByLabel(state.document.regions);
    for (const output of queryAll("[data-label-area]")) {
      output.textContent = state.workspace ? formatArea(areaByLabel.get(Number(output.dataset.labelArea)) ?? 0) : "";
    }
  }

  function showMoreRows(): void {
    rowLimit *= ROW_LIMIT_GROWTH_FACTOR;
    renderRows();
  }

  function renderRows(): void {
    const { regions } = state.document;
    const focusedIndex = queryAll("button", list).indexOf(document.activeElement as HTMLElement);
    const listedRegions = regions
      .toSorted((a, b) => b.label - a.label || getArea(b.polygons) - getArea(a.polygons))
      .slice(0, rowLimit);
    rowByRegion = new Map(listedRegions.map((region) => [region, rowByRegion.get(region) ?? createRow(region)]));
    const moreButton = regions.length > rowLimit && createButton("Show more", showMoreRows, "row");
    setChildren(list, ...rowByRegion.values(), moreButton);
    getElementById("region-count").textContent = String(regions.length);
    if (focusedIndex >= 0) queryAll("button", list)[Math.min(focusedIndex, list.children.length - 1)]?.focus();
  }

  state.subscribe(["photo"], () => (rowLimit = INITIAL_ROW_LIMIT));
  state.subscribe(["document"], renderLabelAreas);
  state.subscribe(["document"], renderRows);
  state.subscribe(["selection"], () => {
    for (const [region, row] of rowByRegion) row.ariaPressed = String(state.selection.has(region));
  });
}
