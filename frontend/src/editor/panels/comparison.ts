import { sendRequest } from "../../api/client";
import type { Annotation, Workspace } from "../../api/types";
import type { AnnotationDocument, Region } from "../../document/annotation-document";
import { computeChangedArea } from "../../document/selection";
import { createElement, getElementById, setChildren } from "../../dom";
import { memoizeByIdentity } from "../../geometry/shapes";
import type { Canvas } from "../canvas";
import type { EditorController } from "../editor-controller";
import type { EditorState } from "../state";
import { Viewport } from "../view/viewport";

interface ComparisonOption {
  name: string;
  regions: Region[];
}

/** A second viewport that displays a proposal or an earlier revision. */
export class ComparisonPanel {
  isOpen = false;
  private viewport: Viewport | null = null;
  private options: ComparisonOption[] = [];
  private readonly select = getElementById<HTMLSelectElement>("comparison-select");

  constructor(
    private readonly state: EditorState,
    private readonly canvas: Canvas,
    private readonly controller: EditorController,
  ) {
    this.select.onchange = () => this.renderSelectedOption();
    // In a microtask, because the main viewport gets its new view after the state changes.
    state.subscribe(["proposals"], () => queueMicrotask(() => this.renderPhoto()));
    state.subscribe(["display"], () => this.viewport?.applyDisplayOptions(state.display));
  }

  toggle(): void {
    this.isOpen = !this.isOpen;
    getElementById("comparison").hidden = !this.isOpen;
    this.canvas.viewport.map.updateSize();
    this.canvas.viewport.fitBounds();
    this.renderPhoto();
    this.state.emitChange("display");
  }

  private renderPhoto(): void {
    if (!this.controller.loadedPhoto) return;
    const { workspace, preview } = this.controller.loadedPhoto;
    if (this.isOpen) {
      this.viewport ??= new Viewport(getElementById("comparison-viewport"), this.state.scheme);
      this.viewport.displayPhoto(workspace.photo, preview, this.canvas.viewport);
      this.viewport.applyDisplayOptions(this.state.display);
      if (workspace.annotation?.previous) void this.loadRevisions(workspace);
    }
    this.setOptions(getProposalOptions(workspace));
  }

  private async loadRevisions(workspace: Workspace): Promise<void> {
    const path = `photos/${workspace.photo.id}/annotations/`;
    const revisions = await sendRequest<Annotation[]>("GET", path).catch(() => []);
    if (this.state.workspace !== workspace) return;
    const revisionOptions = revisions.map(({ author, regions }, i) => ({
      name: `Revision ${i + 1}, ${author}`,
      regions,
    }));
    this.setOptions([...getProposalOptions(workspace), ...revisionOptions]);
  }

  private setOptions(options: ComparisonOption[]): void {
    this.options = options.length ? options : [{ name: "The bare photo", regions: [] }];
    setChildren(this.select, ...this.options.map(({ name }) => createElement("option", {}, name)));
    this.renderSelectedOption();
  }

  private renderSelectedOption(): void {
    const { regions } = this.options[this.select.selectedIndex];
    const getChangedArea = memoizeByIdentity((document: AnnotationDocument) =>
      computeChangedArea(document.regions, regions),
    );
    this.canvas.getChangedArea = () => getChangedArea(this.state.document);
    this.canvas.overlay.requestRedraw();
    if (this.isOpen) this.viewport?.regionLayer.setRegions(regions);
  }
}

/** The proposal that the annotation was based on comes first. */
function getProposalOptions({ began_from: baseProposal, proposals }: Workspace): ComparisonOption[] {
  const ordered = baseProposal ? [baseProposal, ...proposals.filter(({ id }) => id !== baseProposal.id)] : proposals;
  return ordered.map(({ name, regions }) => ({ name: `${name} suggested`, regions }));
}
