// The connection to `trawl lsp`.

import { homedir } from "node:os";
import { resolve } from "node:path";
import { commands, type Disposable, Uri, window, workspace } from "vscode";
import { ExecuteCommandRequest, LanguageClient, State } from "vscode-languageclient/node";
import type { Outdated, Progress, Result, Verb } from "./protocol";

const PREFIX = "trawl.server.";
const FILES = "**/*.{tla,cfg}";

export interface Listener {
  progress(progress: Progress): void;
  result(result: Result): void;
  outdated(outdated: Outdated): void;
  /** The server has gone, and its checks with it. */
  lost(): void;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function isModelFile(uri: unknown): uri is Uri {
  return uri instanceof Uri && uri.scheme === "file" && /\.(tla|cfg)$/.test(uri.path);
}

function settings() {
  const own = workspace.getConfiguration("trawl");
  const root = workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  // The TLA+ extension's module paths count too, so that both find the same modules.
  const theirs = workspace.isTrusted ? workspace.getConfiguration("tlaplus").get("moduleSearchPaths", []) : [];
  return {
    trusted: workspace.isTrusted,
    checkOnSave: own.get<boolean>("checkOnSave"),
    checkOnSaveSeconds: own.get<number>("checkOnSaveSeconds"),
    checkArguments: own.get<string[]>("checkArguments"),
    include: [...own.get<string[]>("include", []), ...theirs].map((path) => resolve(root, path)),
  };
}

export class Server {
  private readonly log = window.createOutputChannel("trawl");
  readonly watcher = workspace.createFileSystemWatcher(FILES);
  private readonly subscriptions: Disposable[];
  private client?: Promise<LanguageClient | undefined>;

  constructor(
    private readonly listener: Listener,
    private readonly onLens: (verb: Verb, uri: string) => Promise<void>,
  ) {
    this.subscriptions = [
      this.log,
      this.watcher,
      workspace.onDidGrantWorkspaceTrust(() => this.configure()),
      workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("trawl.path")) void this.restart();
        else if (["trawl", "tlaplus"].some((section) => change.affectsConfiguration(section))) void this.configure();
      }),
    ];
  }

  async restart(): Promise<void> {
    this.client = this.stop().then(() => this.start());
    await this.client;
  }

  async run(verb: Verb, uri?: Uri): Promise<unknown> {
    return this.execute(verb, uri ? [uri.toString()] : []);
  }

  async results(uri: Uri): Promise<Result[]> {
    return (await this.execute("results", [uri.toString()])) as Result[];
  }

  async report(uri: Uri, dir: string): Promise<string> {
    return ((await this.execute("report", [uri.toString(), dir])) as { html: string }).html;
  }

  async dispose(): Promise<void> {
    await this.stop();
    for (const each of this.subscriptions) each.dispose();
  }

  private async execute(name: string, parameters: string[]): Promise<unknown> {
    const client = await this.client;
    if (!client?.isRunning())
      throw new Error('The language server is not running. Try "trawl: Restart the Language Server".');
    return client.sendRequest(ExecuteCommandRequest.type, { command: PREFIX + name, arguments: parameters });
  }

  private async configure(): Promise<void> {
    await (await this.client)?.sendNotification("workspace/didChangeConfiguration", {
      settings: { trawl: settings() },
    });
  }

  private async stop(): Promise<void> {
    await (await this.client)?.dispose().catch((error) => this.log.appendLine(messageOf(error)));
  }

  private async start(): Promise<LanguageClient | undefined> {
    const command = workspace.getConfiguration("trawl").get("path", "trawl");
    const client = new LanguageClient(
      "trawl",
      "trawl",
      // Away from the workspace, which must not get to supply the program.
      { command, args: ["lsp"], options: { cwd: homedir() } },
      {
        // By name, since the language of a .cfg depends on which other extensions are installed.
        documentSelector: [{ scheme: "file", pattern: FILES }],
        initializationOptions: settings,
        synchronize: { fileEvents: this.watcher },
        outputChannel: this.log,
        middleware: { executeCommand: (id, [uri]) => this.onLens(id.slice(PREFIX.length) as Verb, uri) },
      },
    );
    client.onNotification("trawl/progress", (progress: Progress) => this.listener.progress(progress));
    client.onNotification("trawl/result", (result: Result) => this.listener.result(result));
    client.onNotification("trawl/outdated", (outdated: Outdated) => this.listener.outdated(outdated));
    client.onDidChangeState(({ oldState }) => oldState === State.Running && this.listener.lost());
    try {
      await client.start();
      return client;
    } catch (error) {
      this.log.appendLine(messageOf(error));
      void window
        .showErrorMessage(`Cannot run "${command} lsp". Install trawl, or set its path.`, "Set the Path")
        .then((chosen) => chosen && commands.executeCommand("workbench.action.openSettings", "trawl.path"));
      return undefined;
    }
  }
}
