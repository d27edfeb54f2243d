/** The numeric option that the size slider and the [ and ] keys change, by tool. */

interface SizeOption {
  key: "influenceRadius" | "brushRadius";
  title: string;
  min: number;
  max: number;
}

const BRUSH_RADIUS: SizeOption = { key: "brushRadius", title: "Size", min: 2, max: 150 };
const SIZE_OPTIONS: Record<string, SizeOption> = {
  smart: { key: "influenceRadius", title: "Reach", min: 0.25, max: 2.5 },
  brush: BRUSH_RADIUS,
  eraser: BRUSH_RADIUS,
};

export function getSizeOption(toolName: string): SizeOption | undefined {
  return SIZE_OPTIONS[toolName];
}
