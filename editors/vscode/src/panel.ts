// The one panel. It follows one model: its progress, its results, and the report of one of those.

import { readFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { type Disposable, Position, Range, Uri, ViewColumn, type WebviewPanel, window, workspace } from "vscode";
import { type Assets, page } from "./page";
import type { Model, Outdated, PanelMessage, Place, Progress, Result, Verb, View } from "./protocol";
import { isModelFile, type Listener, messageOf, type Server } from "./server";

const TYPING_PAUSE_MS = 400;

/** A model is known by the path of its configuration, which for a spec is the one of the same name. */
function keyOf(model: Uri | Model): string {
  return (model instanceof Uri ? model : Uri.parse(model.config)).fsPath.replace(/\.tla$/, ".cfg");
}

export class Panel implements Listener {
  /** The .tla or .cfg whose model is shown. */
  file?: Uri;
  private readonly assets: Assets;
  private readonly running = new Map<string, Progress>();
  /** Each model's last result since the window opened. One that failed early is saved nowhere else. */
  private readonly latest = new Map<string, Result>();
  private readonly subscriptions: Disposable[];
  private refreshing?: NodeJS.Timeout;
  private panel?: WebviewPanel;
  private shown: Pick<View, "result" | "saved" | "hasReport" | "problem"> = nothing();

  constructor(
    root: Uri,
    private readonly server: Server,
    private readonly run: (verb: Verb, file: Uri | undefined) => Promise<void>,
  ) {
    const read = (name: string) => readFileSync(Uri.joinPath(root, "dist", name).fsPath, "utf8");
    this.assets = { script: read("panel.js"), style: read("panel.css") };
    // The server announces only that its last result is outdated. Of saved ones it must be asked.
    const changed = (uri: Uri) => {
      if (!isModelFile(uri)) return;
      clearTimeout(this.refreshing);
      this.refreshing = setTimeout(() => this.refresh(), TYPING_PAUSE_MS);
    };
    this.subscriptions = [
      workspace.onDidGrantWorkspaceTrust(() => this.load()),
      workspace.onDidChangeTextDocument(({ document }) => changed(document.uri)),
      server.watcher.onDidChange(changed),
      server.watcher.onDidCreate(changed),
      server.watcher.onDidDelete(changed),
    ];
  }

  async show(file: Uri): Promise<void> {
    if (!this.file || keyOf(this.file) !== keyOf(file)) this.shown = nothing();
    this.file = file;
    this.panel ??= this.create();
    this.panel.title = `trawl: ${basename(keyOf(file), ".cfg")}`;
    this.panel.reveal(undefined, true);
    await this.load();
  }

  progress(progress: Progress): void {
    this.running.set(keyOf(progress), progress);
    if (this.follows(progress)) this.post();
  }

  result(result: Result): void {
    this.running.delete(keyOf(result));
    this.latest.set(keyOf(result), result);
    if (this.follows(result)) void this.load();
  }

  outdated(change: Outdated): void {
    const latest = this.latest.get(keyOf(change));
    if (latest) latest.outdated = change.outdated;
    if (this.follows(change)) this.post();
  }

  lost(): void {
    this.running.clear();
    // A new server will not say when these go out of date. The saved results take their place.
    this.latest.clear();
    this.shown = { ...nothing(), problem: "The language server has stopped, and with it any check." };
    this.post();
  }

  dispose(): void {
    clearTimeout(this.refreshing);
    for (const each of this.subscriptions) each.dispose();
    this.panel?.dispose();
  }

  private follows(model: Model): boolean {
    return this.file !== undefined && keyOf(this.file) === keyOf(model);
  }

  private create(): WebviewPanel {
    const panel = window.createWebviewPanel(
      "trawl.results",
      "trawl",
      { viewColumn: ViewColumn.Beside, preserveFocus: true },
      {
        enableScripts: true,
        enableForms: false,
        enableFindWidget: true,
        retainContextWhenHidden: true,
        localResourceRoots: [],
      },
    );
    panel.webview.html = page(this.assets, null);
    panel.webview.onDidReceiveMessage((message: PanelMessage) =>
      this.hear(message).catch((error) => window.showErrorMessage(messageOf(error))),
    );
    panel.onDidDispose(() => {
      this.panel = this.file = undefined;
    });
    return panel;
  }

  private async hear(message: PanelMessage): Promise<void> {
    switch (message.kind) {
      case "ready":
        return this.post();
      case "run":
        return this.run(message.verb, this.file);
      case "select":
        return this.load(this.shown.saved.find((each) => each.dir === message.dir));
      case "open":
        return this.open(message.place);
    }
  }

  /** Shows a result with its report: the given one, or else the model's latest. */
  private async load(wanted?: Result): Promise<void> {
    const file = this.file;
    if (!file) return;
    const result = wanted ?? this.latest.get(keyOf(file)) ?? null;
    const shown = { ...nothing(), result, saved: this.shown.saved };
    this.shown = shown;
    this.post();
    // The result that ends a run brings another load.
    if (this.running.has(keyOf(file))) return;
    try {
      shown.saved = await this.server.results(file);
      shown.result ??= shown.saved[0] ?? null;
      if (shown.result?.dir && workspace.isTrusted) {
        const html = page(this.assets, await this.server.report(file, shown.result.dir));
        // A later load has overtaken this one.
        if (this.shown !== shown || !this.panel) return;
        this.panel.webview.html = html;
        shown.hasReport = true;
      }
    } catch (error) {
      shown.problem = messageOf(error);
    }
    this.post();
  }

  /** Asks again which results are outdated. The report stays as it is, and so does its scrolling. */
  private async refresh(): Promise<void> {
    const { file, shown } = this;
    if (!file) return;
    shown.saved = await this.server.results(file).catch(() => shown.saved);
    if (shown.result !== this.latest.get(keyOf(file))) {
      shown.result = shown.saved.find((each) => each.dir === shown.result?.dir) ?? shown.result;
    }
    this.post();
  }

  private post(): void {
    if (!this.file) return;
    const key = keyOf(this.file);
    const view: View = {
      ...this.shown,
      name: basename(key, ".cfg"),
      trusted: workspace.isTrusted,
      progress: this.running.get(key) ?? null,
    };
    void this.panel?.webview.postMessage(view);
  }

  private async open({ file, line, column }: Place): Promise<void> {
    if (!this.shown.result) return;
    const uri = Uri.file(resolve(dirname(Uri.parse(this.shown.result.spec).fsPath), file));
    const document = await workspace.openTextDocument(uri);
    const { text, lineNumber } = document.lineAt(Math.min(line, document.lineCount) - 1);
    // trawl counts characters, and the editor UTF-16 units.
    const at = new Position(lineNumber, [...text].slice(0, column - 1).join("").length);
    const editor = window.visibleTextEditors.find((each) => each.document === document) ?? window.visibleTextEditors[0];
    const viewColumn = editor?.viewColumn ?? ViewColumn.Beside;
    await window.showTextDocument(document, { viewColumn, selection: new Range(at, at) });
  }
}

function nothing(): Panel["shown"] {
  return { result: null, saved: [], hasReport: false, problem: null };
}
