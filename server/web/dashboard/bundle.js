// Usage: node bundle.js OUT.cc
// Bundles ./src and writes the C++ source that defines DashboardFiles().
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { buildSync } from "esbuild";

const types = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".txt": "text/plain",
};

const { outputFiles, metafile } = buildSync({
  entryPoints: ["src/index.html", "src/main.tsx", "src/style.css", "src/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  tsconfigRaw: { compilerOptions: { jsx: "react-jsx", jsxImportSource: "preact", verbatimModuleSyntax: true } },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  outdir: "out",
  write: false,
  metafile: true,
});

// The bundled packages' licences ask that their notices travel with them.
const folders = new Set(
  Object.keys(metafile.inputs).flatMap((p) => p.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const notices = [...folders].sort().map((folder) => {
  const licences = readdirSync(folder).filter((name) => /^licen[cs]e/i.test(name));
  return [
    `== ${folder.split("node_modules/").pop()}`,
    ...licences.map((name) => readFileSync(join(folder, name))),
  ].join("\n\n");
});

const entries = [...outputFiles, { path: "licenses.txt", text: notices.join("\n\n") }].map(({ path, text }) => {
  const url = `/${basename(path)}`.replace("index.html", "");
  return `    {"${url}", "${types[extname(path)]}; charset=utf-8", R"embedded(${text})embedded"sv},`;
});

writeFileSync(
  process.argv[2],
  `#include "web/dashboard/dashboard.h"

using namespace std::string_view_literals;

std::span<const sonde::DashboardFile> sonde::DashboardFiles() {
  static constexpr DashboardFile kFiles[] = {
${entries.join("\n")}
  };
  return kFiles;
}
`,
);
