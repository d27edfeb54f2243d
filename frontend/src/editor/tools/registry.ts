/** Every tool. A new one needs a module, an entry here, and a button with its `data-action` in `editor.html`. */

import { BrushTool, EraserTool } from "./brush";
import { CommentTool } from "./comment";
import { PolygonTool } from "./polygon";
import { SelectTool } from "./select";
import { SliceTool } from "./slice";
import { SmartTool } from "./smart";

export const TOOLS = {
  smart: SmartTool,
  polygon: PolygonTool,
  brush: BrushTool,
  eraser: EraserTool,
  select: SelectTool,
  slice: SliceTool,
  comment: CommentTool,
};
