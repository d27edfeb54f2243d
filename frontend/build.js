/** Builds the static assets. With `--watch`, rebuilds TypeScript and CSS whenever a source file changes. */

import { copyFile, glob, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { argv } from "node:process";
import { basename, dirname } from "node:path";
import { gzipSync } from "node:zlib";
import { build, context } from "esbuild";

const OUTPUT_DIRECTORY = "../annotations/web/static/built";
const FONT_DIRECTORY = `${OUTPUT_DIRECTORY}/fonts`;

/** Copies the fonts of PDF reports: DejaVu Sans, and the regular weight of each installed Noto Sans family. */
async function copyFonts() {
  await mkdir(FONT_DIRECTORY);
  const patterns = ["dejavu-fonts-ttf/ttf/DejaVuSans{,-Bold}.ttf", "@expo-google-fonts/*/400Regular/*.ttf"];
  for await (const path of glob(patterns.map((pattern) => `node_modules/${pattern}`))) {
    await copyFile(path, `${FONT_DIRECTORY}/${basename(path).replace("_400Regular", "")}`);
  }
  await copyFile("node_modules/dejavu-fonts-ttf/LICENSE", `${FONT_DIRECTORY}/DejaVu-LICENSE.txt`);
  for await (const path of glob("node_modules/@expo-google-fonts/*/LICENSE_FONT")) {
    await copyFile(path, `${FONT_DIRECTORY}/${basename(dirname(path))}-LICENSE.txt`);
  }
}

/** Returns an SVG sprite with each Lucide icon that a template references. */
async function buildIconSprite() {
  const templates = await Array.fromAsync(glob("../annotations/**/*.html"), (path) => readFile(path, "utf8"));
  const iconNames = new Set([...templates.join().matchAll(/icon[ =]"([a-z0-9-]+)"/g)].map((match) => match[1]));
  const symbols = [...iconNames].sort().map(async (name) => {
    const svg = await readFile(`node_modules/lucide-static/icons/${name}.svg`, "utf8");
    return `<symbol id="${name}" viewBox="0 0 24 24">${svg.match(/<svg[^>]*>(.*)<\/svg>/s)[1].trim()}</symbol>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg"><!-- Lucide, ISC license -->${(await Promise.all(symbols)).join("")}</svg>`;
}

await rm(OUTPUT_DIRECTORY, { recursive: true, force: true });
await mkdir(OUTPUT_DIRECTORY, { recursive: true });
await writeFile(`${OUTPUT_DIRECTORY}/icons.svg`, await buildIconSprite());
await copyFonts();
await copyFile("../ml_worker/pretrained/click-decoder/model.onnx", `${OUTPUT_DIRECTORY}/click-decoder.onnx`);
const runtime = await readFile("node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm");
await writeFile(`${OUTPUT_DIRECTORY}/onnxruntime.wasm`, runtime);
await writeFile(`${OUTPUT_DIRECTORY}/onnxruntime.wasm.gz`, gzipSync(runtime)); // WhiteNoise prefers this file.
// Interactive segmentation as a Node program, for tests and benchmarks.
await build({
  entryPoints: ["tests/smart-driver.ts"],
  outdir: "build",
  bundle: true,
  format: "esm",
  platform: "node",
  external: ["onnxruntime-web"],
});

const bundleOptions = {
  entryPoints: ["src/pages/*.ts", "src/styles/site.css"],
  entryNames: "[name]",
  outdir: OUTPUT_DIRECTORY,
  bundle: true,
  splitting: true,
  format: "esm",
  minify: true,
  target: "es2022",
  legalComments: "linked",
};
if (argv.includes("--watch")) {
  const watcher = await context({ ...bundleOptions, minify: false, sourcemap: "inline", logLevel: "info" });
  await watcher.watch();
} else {
  await build(bundleOptions);
}
