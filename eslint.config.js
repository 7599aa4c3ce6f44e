import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["build*/", "client/python/", "**/.venv/"]),
  js.configs.recommended,
  { languageOptions: { globals: { console: "readonly", process: "readonly" } } },
  {
    files: ["**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  { files: ["server/web/dashboard/src/**/*.{ts,tsx}"], extends: [hooks.configs["recommended-latest"]] },
);
