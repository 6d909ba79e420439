// The commands. Lenses, the palette and the panel's buttons all end in `run`.

import { commands, type ExtensionContext, Uri, window, workspace } from "vscode";
import { ResponseError } from "vscode-languageclient/node";
import { Panel } from "./panel";
import type { Verb } from "./protocol";
import { isModelFile, messageOf, Server } from "./server";

/** A stopped search that took longer than this is not discarded without asking. */
const WORTH_KEEPING_SECONDS = 60;

let server: Server;
let panel: Panel;

export async function activate(context: ExtensionContext): Promise<void> {
  server = new Server(
    {
      progress: (progress) => panel.progress(progress),
      result: (result) => panel.result(result),
      outdated: (outdated) => panel.outdated(outdated),
      lost: () => panel.lost(),
    },
    (verb, uri) => run(verb, Uri.parse(uri)),
  );
  panel = new Panel(context.extensionUri, server, run);
  const verbs: Verb[] = ["check", "simulate", "stop", "resume", "writeConfig"];
  context.subscriptions.push(
    panel,
    ...verbs.map((verb) => commands.registerCommand(`trawl.${verb}`, (uri?: unknown) => run(verb, chosen(uri)))),
    commands.registerCommand("trawl.results", (uri?: unknown) => run("results", chosen(uri))),
    commands.registerCommand("trawl.restart", () => server.restart()),
  );
  await server.restart();
}

export function deactivate(): Promise<void> {
  return server.dispose();
}

/** The file that a menu passed, else the one being edited, else the panel's. */
function chosen(argument: unknown): Uri | undefined {
  return [argument, window.activeTextEditor?.document.uri, panel.file].find(isModelFile);
}

async function run(verb: Verb | "results", file: Uri | undefined): Promise<void> {
  try {
    if (!file) throw new Error("Open a .tla or .cfg file first.");
    if (verb === "results") return await panel.show(file);
    if (!workspace.isTrusted) throw new Error("Models are checked only in a trusted workspace.");
    if (verb === "stop") return void (await server.run(verb, file));
    await saveModelFiles();
    if (verb === "writeConfig")
      return void (await window.showTextDocument(Uri.parse(String(await server.run(verb, file)))));
    const meant = verb === "check" ? await checkOrResume(file) : verb;
    if (!meant) return;
    await server.run(meant, file);
    await panel.show(file);
  } catch (error) {
    if (error instanceof ResponseError && error.data?.missingConfig) void offerConfig(error.message, file);
    else void window.showErrorMessage(messageOf(error));
  }
}

/** A check reads the disk, and any open module may be one that the spec extends. */
async function saveModelFiles(): Promise<void> {
  const unsaved = workspace.textDocuments.filter((each) => each.isDirty && isModelFile(each.uri));
  await Promise.all(unsaved.map((each) => each.save()));
}

async function checkOrResume(file: Uri): Promise<Verb | undefined> {
  const saved = await server.results(file);
  const costly = saved.find((each) => each.resumable && (each.report?.search_seconds ?? 0) > WORTH_KEEPING_SECONDS);
  if (!costly) return "check";
  const detail = `${costly.text}.${costly.outdated ? " Its files have changed, so it can go on only if they mean the same." : ""}`;
  const choices: { title: string; verb: Verb }[] = [
    { title: "Resume", verb: "resume" },
    { title: "Discard and Check", verb: "check" },
  ];
  return (await window.showWarningMessage("This model has an unfinished check.", { modal: true, detail }, ...choices))
    ?.verb;
}

async function offerConfig(message: string, file: Uri | undefined): Promise<void> {
  if (await window.showWarningMessage(message, "Write a Configuration")) await run("writeConfig", file);
}
