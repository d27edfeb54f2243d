import { getElementById, showToast } from "../dom";
import type { Shape } from "../geometry/shapes";
import { ACCENT_COLOR } from "./labels";
import type { LoadedPhoto } from "./photo-loader";
import { PointerController } from "./pointer-controller";
import type { EditorState } from "./state";
import { TOOLS } from "./tools/registry";
import type { SelectTool } from "./tools/select";
import type { SmartTool } from "./tools/smart";
import type { Tool } from "./tools/tool";
import { applyColormap, COLORMAPS } from "./view/colormap";
import { Overlay } from "./view/overlay";
import type { OverlayRenderer } from "./view/overlay-renderer";
import { Viewport } from "./view/viewport";

const DIFFERENCE_COLOR = "#e879f9";

/** Connects the state, the viewport and the tools. */
export class Canvas {
  readonly viewport: Viewport;
  readonly overlay: Overlay;
  readonly pointers: PointerController;
  readonly tools: Record<string, Tool>;
  readonly smartTool: SmartTool;
  readonly selectTool: SelectTool;
  /** Returns the area in which the document differs from the comparison. */
  getChangedArea: () => Shape = () => [];
  private previousTool: Tool;
  private modelMapUrl: string | null = null;

  constructor(private readonly state: EditorState) {
    const viewport = new Viewport(getElementById("viewport"), state.scheme);
    this.viewport = viewport;
    this.tools = Object.fromEntries(
      Object.entries(TOOLS).map(([name, ToolClass]) => [name, new ToolClass(state, viewport)]),
    );
    this.smartTool = this.tools.smart as SmartTool;
    this.smartTool.onPreviewChange = () => this.overlay.requestRedraw();
    this.selectTool = this.tools.select as SelectTool;
    this.previousTool = this.activeTool;
    this.overlay = new Overlay(viewport, (renderer) => this.drawOverlay(renderer));
    this.pointers = new PointerController(viewport, this.overlay, () => this.activeTool);
    viewport.applyDisplayOptions(state.display);
    state.subscribe(["document"], () => viewport.regionLayer.setRegions(state.document.regions));
    state.subscribe(["display"], () => viewport.applyDisplayOptions(state.display));
    state.subscribe(["display", "proposals"], () => void this.updateModelMap());
    state.subscribe(["photo"], () => Object.values(this.tools).forEach((tool) => tool.onPhotoChange()));
    state.subscribe(["tool"], () => this.switchTool());
    state.subscribe(["document", "selection", "tool", "display", "comments"], () => this.overlay.requestRedraw());
  }

  get activeTool(): Tool {
    return this.tools[this.state.tool];
  }

  displayPhoto({ workspace: { photo }, preview, maps }: LoadedPhoto): void {
    this.viewport.displayPhoto(photo, preview);
    this.pointers.wasPressed = false;
    this.smartTool.setPhoto(photo, maps);
  }

  /** If a tool has uncommitted input, activates it and tells the user. Returns whether one has. */
  reportPendingInput(): boolean {
    const [name, tool] = Object.entries(this.tools).find(([, { hasPendingInput }]) => hasPendingInput) ?? [];
    if (!tool) return false;
    this.state.setToolOptions({ tool: name });
    showToast(`The ${tool.title.toLowerCase()} is not finished. Finish it with Enter, or cancel it with Escape.`);
    return true;
  }

  private switchTool(): void {
    const { previousTool, activeTool } = this;
    this.viewport.element.dataset.tool = this.state.tool;
    if (previousTool === activeTool) return;
    this.previousTool = activeTool;
    previousTool.onExit();
    previousTool.onHover?.(null);
    activeTool.onEnter?.();
  }

  private drawOverlay(renderer: OverlayRenderer): void {
    const { state } = this;
    if (state.display.hideRegions || !state.workspace) return;
    if (state.display.showDifferences) {
      renderer.drawShapes([this.getChangedArea()], DIFFERENCE_COLOR, `${DIFFERENCE_COLOR}66`);
    }
    const selectedShapes = [...state.selection].map((region) => region.polygons);
    renderer.drawShapes(selectedShapes, ACCENT_COLOR);
    for (const tool of Object.values(this.tools)) {
      if (tool === this.activeTool || tool.hasPendingInput) tool.draw?.(renderer);
    }
    [...state.receivedComments, ...state.comments].forEach(({ x, y }, i) =>
      renderer.drawBadge([x, y], String(i + 1), ACCENT_COLOR),
    );
  }

  private async updateModelMap(): Promise<void> {
    const { modelMap } = this.state.display;
    const url =
      (modelMap && this.state.workspace?.proposals.find((proposal) => proposal[modelMap])?.[modelMap]) ?? null;
    if (url === this.modelMapUrl) return;
    this.modelMapUrl = url;
    this.viewport.setModelMap(null);
    if (!modelMap || !url) return;
    const image = await applyColormap(url, COLORMAPS[modelMap]);
    if (url === this.modelMapUrl) this.viewport.setModelMap(image);
  }
}
