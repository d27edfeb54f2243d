import { expect, test } from "vitest";
import { History } from "./history";

function createHistory(commitCount: number): History<number> {
  const history = new History(0);
  for (let state = 1; state <= commitCount; state++) history.commit(state);
  return history;
}

test("redo reverses undo", () => {
  const history = createHistory(2);
  history.undo();
  expect(history.current).toBe(1);
  history.redo();
  expect(history.current).toBe(2);
});

test("commit clears the redo stack", () => {
  const history = createHistory(2);
  history.undo();
  history.commit(3);
  history.redo();
  expect(history.current).toBe(3);
});

test("undo without a commit does nothing", () => {
  const history = createHistory(0);
  history.undo();
  expect(history.current).toBe(0);
  expect(history.canRedo).toBe(false);
});

test("the undo stack holds the last 200 states", () => {
  const history = createHistory(250);
  while (history.canUndo) history.undo();
  expect(history.current).toBe(50);
});
