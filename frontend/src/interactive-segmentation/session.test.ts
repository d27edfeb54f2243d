/// <reference types="node" />
import { readFile } from "node:fs/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findRegionAt, NO_LABEL, paintShape } from "../document/annotation-document";
import type { AnnotationDocument, Region } from "../document/annotation-document";
import { computeIntersection } from "../geometry/clip";
import { createRectangle, getArea } from "../geometry/shapes";
import type { Bounds, Point } from "../geometry/shapes";
import { createDecoder, GRID_SIZE } from "./decoder";
import { ClickSession } from "./session";

const PHOTO_BOUNDS: Bounds = [0, 0, 1600, 1200];
const SPOT_BOUNDS: Bounds = [600, 450, 1000, 750];
const SPOT_CENTER: Point = [800, 600];
const LABEL_COUNT = 7;

const decoder = await createDecoder(
  await readFile("../ml_worker/pretrained/click-decoder/model.onnx"),
  await readFile("node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm"),
);

/** A gray photo with a brown rectangle at SPOT_BOUNDS. */
function readPixels([left, top, right, bottom]: Bounds): Uint8ClampedArray {
  const pixels = new Uint8ClampedArray(GRID_SIZE ** 2 * 4);
  for (let cell = 0; cell < GRID_SIZE ** 2; cell++) {
    const x = left + (((cell % GRID_SIZE) + 0.5) / GRID_SIZE) * (right - left);
    const y = top + ((Math.floor(cell / GRID_SIZE) + 0.5) / GRID_SIZE) * (bottom - top);
    const isInSpot = x > SPOT_BOUNDS[0] && y > SPOT_BOUNDS[1] && x < SPOT_BOUNDS[2] && y < SPOT_BOUNDS[3];
    pixels.set(isInSpot ? [120, 65, 35, 255] : [160, 165, 165, 255], cell * 4);
  }
  return pixels;
}

const createSession = (): ClickSession => new ClickSession([1600, 1200], LABEL_COUNT, readPixels);
const createDocument = (...regions: Region[]): AnnotationDocument => ({ regions, manualArea: [], proposalId: null });
const getTotalArea = ({ regions }: AnnotationDocument): number => getArea(regions.flatMap(({ polygons }) => polygons));

async function applyClick(
  session: ClickSession,
  document: AnnotationDocument,
  point: Point,
  label: number,
  { visibleBounds = PHOTO_BOUNDS, influenceRadius = 1 } = {},
): Promise<AnnotationDocument> {
  const prediction = await session.predictClicks(decoder, document, [point], { label, visibleBounds, influenceRadius });
  return prediction ? session.applyPrediction(prediction) : document;
}

const clicksArbitrary = fc.array(
  fc.record({
    point: fc.tuple(fc.integer({ min: 1, max: 1599 }), fc.integer({ min: 1, max: 1199 })),
    label: fc.integer({ min: NO_LABEL, max: LABEL_COUNT }),
    influenceRadius: fc.constantFrom(0.25, 1, 4),
  }),
  { minLength: 6, maxLength: 6 },
);
const PROPERTY_OPTIONS = { seed: 1, numRuns: 8, endOnFailure: true };
const PROPERTY_TIMEOUT_MS = 60_000;

test("a click takes its label", { timeout: PROPERTY_TIMEOUT_MS }, async () => {
  const property = fc.asyncProperty(clicksArbitrary, async (clicks) => {
    const session = createSession();
    let document = createDocument({ label: 1, polygons: createRectangle(SPOT_BOUNDS) });
    for (const { point, label, influenceRadius } of clicks) {
      document = await applyClick(session, document, point, label, { influenceRadius });
      expect(findRegionAt(document, point)?.label ?? NO_LABEL).toBe(label);
    }
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});

test("clicks preserve locked and manual regions", { timeout: PROPERTY_TIMEOUT_MS }, async () => {
  const locked = { label: 1, polygons: createRectangle([100, 100, 700, 600]), locked: true };
  const stroke = createRectangle([900, 500, 1400, 1000]);
  const property = fc.asyncProperty(clicksArbitrary, async (clicks) => {
    const session = createSession();
    let document = paintShape(createDocument(locked), stroke, 2, createRectangle(PHOTO_BOUNDS));
    for (const { point, label } of clicks) {
      document = await applyClick(session, document, point, label, { influenceRadius: 4 });
    }
    const others = document.regions.filter((region) => region !== locked);
    const manual = others.flatMap((region) => (region.label === 2 ? region.polygons : []));
    const unlocked = others.flatMap((region) => region.polygons);
    expect(document.regions).toContain(locked);
    expect(getArea(computeIntersection(unlocked, locked.polygons))).toBeCloseTo(0);
    expect(getArea(computeIntersection(manual, stroke))).toBeCloseTo(getArea(stroke));
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});

test("a click without click maps follows color", async () => {
  const document = await applyClick(createSession(), createDocument(), SPOT_CENTER, 1);
  const spot = createRectangle(SPOT_BOUNDS);
  const overlap = getArea(computeIntersection(document.regions[0].polygons, spot));
  expect(overlap / (getTotalArea(document) + getArea(spot) - overlap)).toBeGreaterThan(0.7);
});

test("a click grades an ungraded region", async () => {
  const ungraded = createDocument({ label: NO_LABEL, polygons: createRectangle(SPOT_BOUNDS) });
  const document = await applyClick(createSession(), ungraded, SPOT_CENTER, 3);
  const remaining = document.regions.filter(({ label }) => label === NO_LABEL);
  expect(getTotalArea(createDocument(...remaining))).toBeLessThan(0.2 * getTotalArea(ungraded));
});

test("a smaller influence radius changes less", async () => {
  const narrow = await applyClick(createSession(), createDocument(), SPOT_CENTER, 1, { influenceRadius: 0.25 });
  const normal = await applyClick(createSession(), createDocument(), SPOT_CENTER, 1);
  expect(getTotalArea(narrow)).toBeLessThan(getTotalArea(normal) / 2);
});

test("a zoomed click stays near the view", async () => {
  const visibleBounds: Bounds = [760, 570, 840, 630];
  const document = await applyClick(createSession(), createDocument(), SPOT_CENTER, 1, { visibleBounds });
  const nearView = computeIntersection(document.regions[0].polygons, createRectangle([748, 561, 852, 639]));
  expect(getArea(nearView)).toBeCloseTo(getTotalArea(document));
});

test("an undone click does not affect later clicks", async () => {
  const session = createSession();
  const initial = createDocument();
  await applyClick(session, initial, [700, 500], 2);
  const expected = await applyClick(createSession(), initial, SPOT_CENTER, 1);
  expect(await applyClick(session, initial, SPOT_CENTER, 1)).toEqual(expected);
});
