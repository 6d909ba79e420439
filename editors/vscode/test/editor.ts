// A real VS Code, as code-server on the loopback address, with the extension installed and open in Chromium.

import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium, type Page } from "playwright-core";

export interface Editor {
  page: Page;
  folder: string;
  /** Adds to the user's settings. */
  configure(settings: object): void;
  close(): Promise<void>;
}

export const TRAWL = resolve(process.env.TRAWL ?? "../../target/release/trawl");

/** `others` are more .vsix files to install. */
export async function launch(others: string[]): Promise<Editor> {
  const home = mkdtempSync(join(tmpdir(), "trawl-vscode-"));
  const folder = join(home, "specs");
  cpSync("test/workspace", folder, { recursive: true });
  // The window reads the first, and the settings of this machine are in the second.
  const scopes = ["User", "Machine"].map((scope) => join(home, scope));
  for (const scope of scopes) mkdirSync(scope);
  const settings = {
    "trawl.path": TRAWL,
    "trawl.checkArguments": ["--workers", "1", "--memory", "256MiB"],
    "tlaplus.mcp.port": -1,
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": false,
    "chat.disableAIFeatures": true,
    "editor.minimap.enabled": false,
    "files.autoSave": "off",
    "remote.autoForwardPorts": false,
    "security.workspace.trust.startupPrompt": "never",
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
  };
  const configure = (more: object) => {
    Object.assign(settings, more);
    for (const scope of scopes) writeFileSync(join(scope, "settings.json"), JSON.stringify(settings));
  };
  configure({});

  const program = process.env.CODE_SERVER ?? "code-server";
  const password = randomUUID();
  const env = { ...process.env, PASSWORD: password, EXTENSIONS_GALLERY: "{}" };
  writeFileSync(join(home, "config.yaml"), "bind-addr: 127.0.0.1:0\nauth: password\n");
  const flags = [
    "--config",
    join(home, "config.yaml"),
    "--user-data-dir",
    home,
    "--extensions-dir",
    join(home, "extensions"),
  ];
  const installs = ["trawl.vsix", ...others].flatMap((file) => ["--install-extension", resolve(file)]);
  execFileSync(program, [...flags, ...installs], { env });
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
  // In a process group of its own, which takes its extension host and trawl with it.
  const server = spawn(program, [...flags, ...quiet], { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(server, "exit");
  const end = () =>
    server.pid && server.exitCode === null && !server.signalCode && process.kill(-server.pid, "SIGKILL");
  process.on("exit", end);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

  let address: string | undefined;
  for await (const line of createInterface(server.stdout)) {
    address = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0];
    if (address) break;
  }
  server.stdout.resume();
  const page = await browser.newPage({ viewport: { width: 1180, height: 820 } });
  page.setDefaultTimeout(60_000);
  const close = async () => {
    await browser.close();
    end();
    await exited;
    cpSync(join(home, "logs"), "out/logs", { recursive: true });
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  };
  try {
    await page.request.post(`${address}/login`, { form: { password } });
    await page.goto(`${address}/?folder=${encodeURIComponent(folder)}`, { waitUntil: "commit" });
    await page.locator(".explorer-item").first().waitFor({ timeout: 180_000 });
  } catch (error) {
    await close();
    throw error;
  }
  return { page, folder, configure, close };
}
