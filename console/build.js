// Usage: node build.js FOLDER
// Bundles the console into index.html and assets/, whose files are named after their content.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const folder = process.argv[2] ?? "dist";
const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/diagram/layouter.ts", "src/icon.svg"],
  outdir: join(folder, "assets"),
  entryNames: "[name]-[hash]",
  loader: { ".svg": "copy" },
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  format: "esm",
  jsx: "automatic",
  jsxImportSource: "preact",
  legalComments: "none",
});

const outputs = Object.keys(metafile.outputs).map((path) => basename(path));
const named = (_, name, ending) => outputs.find((it) => it.startsWith(`${name}-`) && it.endsWith(ending));
const page = readFileSync("src/index.html", "utf8").replace(/\{(\w+)(\.\w+)\}/g, named);
writeFileSync(join(folder, "index.html"), page);

const packages = Object.keys(metafile.inputs).map(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0],
);
const notices = [...new Set(packages.filter(Boolean))].map((path) => {
  const read = (name) => readFileSync(join(path, name), "utf8");
  const { name, license } = JSON.parse(read("package.json"));
  const texts = readdirSync(path).filter((file) => /^licen[cs]e/i.test(file));
  return [`== ${name}: ${license}\n`, ...texts.map(read)].join("\n");
});
writeFileSync(join(folder, "assets", "licences.txt"), notices.join("\n"));
