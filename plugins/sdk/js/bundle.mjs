// Bundles a plugin, its packages and the runtime into .hibernal/bundle.js.
// Usage, in the plugin's folder: node bundle.mjs TOOLS_FOLDER MAIN_FILE

import { writeFile } from "node:fs/promises";
import { createRequire, SourceMap } from "node:module";
import { join, relative, resolve } from "node:path";

const [tools, main] = process.argv.slice(2);
const sdk = resolve(".hibernal/sdk");
const bundlePath = resolve(".hibernal/bundle.js");

const esbuild = createRequire(join(tools, "package.json"))("esbuild");

/** The table that runtime/trace.ts reads. */
function origins(code, sourceMap) {
  const map = new SourceMap(sourceMap);
  const lines = code.split("\n").map((text, line) => {
    const entry = map.findEntry(line, Math.max(0, text.search(/\S/)));
    if (entry.generatedLine !== line) return null;
    return [sourceMap.sources.indexOf(entry.originalSource), entry.originalLine + 1];
  });
  return { files: sourceMap.sources.map((file) => relative(".", join(".hibernal", file))), lines };
}

async function bundle() {
  const { outputFiles } = await esbuild.build({
    entryPoints: [join(sdk, "runtime/entry.ts")],
    alias: { hibernal: join(sdk, "hibernal/index.ts"), "hibernal:plugin": resolve(main) },
    external: ["hibernal:workflow/*", "wasi:*"],
    nodePaths: [resolve(".hibernal/packages/node_modules")],
    bundle: true,
    format: "esm",
    target: "es2023",
    outfile: bundlePath,
    sourcemap: "external",
    write: false,
    logLevel: "warning",
  });
  const [map, code] = [".map", ".js"].map(
    (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text,
  );
  const table = JSON.stringify(origins(code, JSON.parse(map)));
  await writeFile(bundlePath, `${code}var hibernalOrigins = ${table};\n`);
}

try {
  await bundle();
} catch (error) {
  // esbuild has printed its own errors.
  if (!error.errors) throw error;
  process.exitCode = 1;
}
