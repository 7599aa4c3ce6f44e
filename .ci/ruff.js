// Runs ruff, which Debian 12 lacks, from its WebAssembly build: ruff.js [--format] FILE...
import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { parseArgs } from "node:util";

import { PositionEncoding, Workspace } from "@astral-sh/ruff-wasm-nodejs";
import { parse } from "smol-toml";

const { values, positionals } = parseArgs({ options: { format: { type: "boolean" } }, allowPositionals: true });
const ruff = new Workspace(parse(readFileSync("ruff.toml", "utf8")), PositionEncoding.Utf32);

function complain(text) {
  process.stderr.write(`${text}\n`);
  process.exitCode = 1;
}

for (const path of positionals) {
  const source = readFileSync(path, "utf8");
  if (values.format) {
    writeFileSync(path, ruff.format(source));
    continue;
  }
  for (const { code, message, start_location: start } of ruff.check(source)) {
    complain(`${path}:${start.row}:${start.column}: ${code} ${message}`);
  }
  if (ruff.format(source) !== source) complain(`${path}: not formatted; run ./dev format`);
}
