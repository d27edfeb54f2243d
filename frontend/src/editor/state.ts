/** The editor's observable state. Tools modify it; the view and the panels subscribe to it. */

import type { PinnedComment, Scheme, Workspace } from "../api/types";
import { EMPTY_DOCUMENT } from "../document/annotation-document";
import type { AnnotationDocument, Region } from "../document/annotation-document";
import { History } from "../document/history";
import type { Selection } from "../document/selection";
import { createRectangle } from "../geometry/shapes";
import type { Shape } from "../geometry/shapes";

export type ChangeType = "photo" | "document" | "selection" | "tool" | "display" | "comments" | "proposals";
type ToolOptions = Pick<EditorState, "tool" | "label" | "influenceRadius" | "brushRadius" | "isMultiSelect">;

export interface DisplayOptions {
  opacity: number;
  brightness: number;
  contrast: number;
  outlinesOnly: boolean;
  hideRegions: boolean;
  showDifferences: boolean;
  /** The field of a proposal to draw over the photo. */
  modelMap: "heat_map" | "uncertainty_map" | null;
}

const SELECTION_TOOLS = ["select", "slice"];

export class EditorState {
  workspace: Workspace | null = null;
  history = new History(EMPTY_DOCUMENT);
  selection: Selection = new Set();
  /** The photo's rectangle. */
  photoShape: Shape = [];
  /** The comments that this user has pinned and not sent yet. */
  comments: PinnedComment[] = [];
  /** Set between answering a photo and displaying the next. An edit would replace the unsent answer. */
  isFrozen = false;
  /** A key of `TOOLS`. */
  tool = "smart";
  label = 1;
  influenceRadius = 1;
  /** In screen pixels. */
  brushRadius = 18;
  /** Makes each click add to the selection, for devices without a Shift key. */
  isMultiSelect = false;
  display: DisplayOptions = {
    opacity: 0.28,
    brightness: 1,
    contrast: 1,
    outlinesOnly: false,
    hideRegions: false,
    showDifferences: false,
    modelMap: null,
  };
  /** Called after each commit, undo and redo, before the subscribers. */
  onEdit?: (previousDocument: AnnotationDocument) => void;
  private readonly subscriptions: [ChangeType[], () => void][] = [];

  constructor(
    readonly scheme: Scheme,
    readonly canEdit: boolean,
  ) {}

  get document(): AnnotationDocument {
    return this.history.current;
  }

  /** The comments of the annotation's review or, for an unreviewed repair, those of the review that returned it. */
  get receivedComments(): PinnedComment[] {
    return (this.workspace?.annotation?.review ?? this.workspace?.previous_review)?.pins ?? [];
  }

  subscribe(changeTypes: ChangeType[], listener: () => void): void {
    this.subscriptions.push([changeTypes, listener]);
  }

  emitChange(...emittedTypes: ChangeType[]): void {
    for (const [changeTypes, listener] of this.subscriptions) {
      if (changeTypes.some((changeType) => emittedTypes.includes(changeType))) listener();
    }
  }

  openWorkspace(workspace: Workspace | null, document = EMPTY_DOCUMENT): void {
    this.workspace = workspace;
    this.history = new History(document);
    this.selection = new Set();
    this.photoShape = workspace ? createRectangle([0, 0, workspace.photo.width, workspace.photo.height]) : [];
    this.comments = [];
    this.emitChange("photo", "document", "selection", "comments", "proposals");
  }

  /** Adds an undo step. New regions for which `shouldSelect` is true are added to the selection. */
  commit(document: AnnotationDocument, shouldSelect?: (newRegion: Region) => boolean): void {
    if (document !== this.document) this.applyEdit(() => this.history.commit(document), shouldSelect);
  }

  undo(): void {
    this.applyEdit(() => this.history.undo());
  }

  redo(): void {
    this.applyEdit(() => this.history.redo());
  }

  setSelection(regions: Iterable<Region>): void {
    this.selection = new Set(regions);
    this.emitChange("selection");
  }

  /** Selects only `region` or, with `isAdditive` or `isMultiSelect`, toggles it in the selection. */
  selectRegion(region: Region | undefined, isAdditive: boolean): void {
    const selection = new Set(isAdditive || this.isMultiSelect ? this.selection : []);
    if (region && !selection.delete(region)) selection.add(region);
    this.setSelection(selection);
  }

  setToolOptions(options: Partial<ToolOptions>): void {
    Object.assign(this, options);
    if (options.tool && !SELECTION_TOOLS.includes(options.tool)) this.setSelection([]);
    this.emitChange("tool");
  }

  setDisplayOptions(options: Partial<DisplayOptions>): void {
    this.display = { ...this.display, ...options };
    this.emitChange("display");
  }

  private applyEdit(updateHistory: () => void, shouldSelect?: (newRegion: Region) => boolean): void {
    if (!this.canEdit || !this.workspace || this.isFrozen) return;
    const previousDocument = this.document;
    updateHistory();
    if (this.document === previousDocument) return;
    const previousRegions = new Set(previousDocument.regions);
    this.selection = new Set(
      this.document.regions.filter((region) =>
        previousRegions.has(region) ? this.selection.has(region) : shouldSelect?.(region),
      ),
    );
    this.onEdit?.(previousDocument);
    this.emitChange("document", "selection");
  }
}
