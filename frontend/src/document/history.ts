const MAX_UNDO_STEPS = 200;

/** An undo and redo stack of immutable states. */
export class History<TState> {
  private undoStack: TState[] = [];
  private redoStack: TState[] = [];

  constructor(public current: TState) {}

  get canUndo(): boolean {
    return this.undoStack.length > 0;
  }

  get canRedo(): boolean {
    return this.redoStack.length > 0;
  }

  commit(state: TState): void {
    this.undoStack = [...this.undoStack, this.current].slice(-MAX_UNDO_STEPS);
    this.redoStack = [];
    this.current = state;
  }

  undo(): void {
    this.restoreState(this.undoStack, this.redoStack);
  }

  redo(): void {
    this.restoreState(this.redoStack, this.undoStack);
  }

  private restoreState(sourceStack: TState[], targetStack: TState[]): void {
    const state = sourceStack.pop();
    if (state === undefined) return;
    targetStack.push(this.current);
    this.current = state;
  }
}
