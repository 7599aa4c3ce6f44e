// A real server for each test, and a page that must log no error and ask no other host.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { test as base, expect, type Page } from "@playwright/test";
import type { Method, Reply, Request } from "../../server/web/dashboard/src/data/api";

const PROGRAM = process.env.SONDE_PROGRAM ?? fileURLToPath(new URL("../../build/bin/sonde-server", import.meta.url));

export class Server {
  readonly folder = mkdtempSync(join(tmpdir(), "sonde-dashboard-"));
  private address = "127.0.0.1:0";
  private child?: ChildProcess;

  constructor(private readonly token?: string) {}

  get url() {
    return `http://${this.address}/`;
  }

  /** Starts it, the second time on the same port and store. */
  async start() {
    const flags = ["--listen=127.0.0.1:0", `--http_listen=${this.address}`, `--store=${this.folder}/sonde.db`];
    if (this.token) {
      mkdirSync(`${this.folder}/tokens`);
      writeFileSync(`${this.folder}/tokens/bench.write`, this.token, { mode: 0o600 });
      flags.push(`--tokens=${this.folder}/tokens`);
    }
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("SONDE_")));
    const child = (this.child = spawn(PROGRAM, flags, { env, stdio: ["ignore", "ignore", "pipe"] }));
    this.address = await new Promise((resolve, reject) => {
      const log: string[] = [];
      createInterface(child.stderr).on("line", (line) => {
        log.push(line);
        const address = /event=serving.* http=(\S+)/.exec(line)?.[1];
        if (address) resolve(address);
      });
      child.on("error", reject).on("close", () => reject(new Error(log.join("\n"))));
    });
  }

  async kill() {
    if (this.child?.kill("SIGKILL")) await once(this.child, "close");
  }

  async call<M extends Method>(method: M, request: Request<M>): Promise<Reply<M>> {
    const headers = {
      "Content-Type": "application/json",
      ...(this.token && { Authorization: `Bearer ${this.token}` }),
    };
    const response = await fetch(`${this.url}v1/${method}`, { method: "POST", headers, body: JSON.stringify(request) });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as Reply<M>;
  }

  /** Runs `count` suggestions one after another. */
  async run(
    session_id: string,
    count: number,
    measure: (point: Record<string, number>) => Request<"AmendTrial">["result"],
  ) {
    for (let i = 0; i < count; i++) {
      const [{ trial_id, point }] = (await this.call("SuggestNext", { session_id })).trials;
      await this.call("ReportResult", { session_id, results: [{ trial_id, ...measure(point ?? {}) }] });
    }
  }
}

interface Fixtures {
  token: string | undefined;
  /** Chromium logs every failed request. A test that causes some says which. */
  expectedError: RegExp | undefined;
  server: Server;
}

export const test = base.extend<Fixtures>({
  token: [undefined, { option: true }],
  expectedError: [undefined, { option: true }],
  server: async ({ token }, use) => {
    const server = new Server(token);
    await server.start();
    await use(server);
    await server.kill();
    rmSync(server.folder, { recursive: true });
  },
  baseURL: ({ server }, use) => use(server.url),
  page: async ({ page, server, expectedError }, use) => {
    const faults: string[] = [];
    page.on("console", (message) => {
      if (["error", "warning"].includes(message.type()) && !expectedError?.test(message.text()))
        faults.push(message.text());
    });
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("request", (request) => {
      if (/^http/.test(request.url()) && !request.url().startsWith(server.url)) faults.push(request.url());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});

export const openTab = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();

export const chart = (page: Page, label: string) => page.locator(`svg[aria-label=${JSON.stringify(label)}]`);

export { expect };
