// Usage: node build.js FOLDER
// Bundles the console into index.html and assets/, whose files are named after their content.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const folder = process.argv[2] ?? "dist";
const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/icon.svg"],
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
const notices = [...new Set(packages.filter(Boolean))].flatMap((path) =>
  readdirSync(path)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `== ${basename(path)}\n\n${readFileSync(join(path, name), "utf8")}`),
);
writeFileSync(join(folder, "assets", "licences.txt"), notices.join("\n"));
