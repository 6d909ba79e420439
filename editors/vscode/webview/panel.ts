// Runs in the panel: draws what stands above the report, and sends the report's links to the editor.
// Text only ever enters the document as text nodes.

import type { Figures, PanelMessage, Place, Progress, Result, Verb, View } from "../src/protocol";

declare function acquireVsCodeApi(): { postMessage(message: PanelMessage): void };

const editor = acquireVsCodeApi();
const DOING = { check: "Checking", save: "Checking on save", resume: "Resuming", simulate: "Simulating" };

function byId(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className: string, ...children: (Node | string)[]) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(className: string, text: string, message: PanelMessage): HTMLButtonElement {
  const made = element("button", className, text);
  made.onclick = () => editor.postMessage(message);
  return made;
}

function count(number: number): string {
  return number.toLocaleString("en");
}

function duration(seconds: number): string {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function bytes(size: number): string {
  return size < 2 ** 30 ? `${Math.round(size / 2 ** 20)} MiB` : `${(size / 2 ** 30).toFixed(1)} GiB`;
}

function facts(figures: Figures, isSimulation: boolean): HTMLElement {
  const { forecast, unsettled } = figures;
  const distinct = `${unsettled ? "about " : ""}${count(figures.distinct + (unsettled ?? 0))}`;
  const shown: Record<string, string> = {
    ...(isSimulation
      ? { Walks: count(figures.walks) }
      : { "Distinct states": distinct, "In the queue": count(figures.queue), "Each second": count(figures.rate) }),
    Generated: count(figures.generated),
    Depth: count(figures.depth),
    Time: duration(figures.search_seconds),
    Memory: bytes(figures.memory),
    Disk: bytes(figures.disk),
  };
  if (forecast) {
    const least = duration(forecast.least_seconds);
    shown["Time left"] =
      forecast.most_seconds === null ? `at least ${least}` : `${least} to ${duration(forecast.most_seconds)}`;
  }
  const fact = ([name, value]: [string, string]) =>
    element("div", "", element("dt", "", name), element("dd", "", value));
  return element("dl", "", ...Object.entries(shown).map(fact));
}

function running({ mode, figures, text }: Progress): HTMLElement[] {
  const detail = figures ? facts(figures, mode === "simulate") : element("p", "", text);
  return [element("h1", "running", `${DOING[mode]}…`), detail];
}

function tone({ verdict, outdated }: Result): string {
  if (outdated) return "stale";
  if (verdict === "ok") return "good";
  return verdict === "stopped" ? "open" : "bad";
}

/** Stands in for the report of a result that has none, as after a syntax error. */
function summary(result: Result): HTMLElement[] {
  const lines = (result.report?.diagnostics ?? []).map(({ message, help, location: place }) => {
    const line = element("p", "", help ? `${message} (${help}) ` : `${message} `);
    if (place) line.append(button("link", `${place.file}:${place.line}:${place.column}`, { kind: "open", place }));
    return line;
  });
  return [element("h1", tone(result), result.text), ...lines];
}

function status({ progress, result, hasReport, problem, trusted }: View): HTMLElement[] {
  if (progress) return running(progress);
  const notes = [
    problem,
    !trusted && "Trust this workspace to check models and to see their reports.",
    result?.outdated && "Outdated: the model has changed since this result, and lines may have moved.",
  ].flatMap((note) => (note ? [element("p", "note", note)] : []));
  if (!result) return problem ? notes : [...notes, element("p", "", "This model has no result yet.")];
  return hasReport ? notes : [...notes, ...summary(result)];
}

function savedResults({ saved, result }: View): HTMLElement[] {
  const rows = saved.flatMap((each) => {
    if (each.dir === null) return [];
    const link = button(`link ${tone(each)}`, each.text, { kind: "select", dir: each.dir });
    link.setAttribute("aria-current", String(each.dir === result?.dir));
    const name = each.dir.split(/[\\/]/).at(-1);
    return [element("div", "", link, element("span", "stale", ` ${name}${each.outdated ? ", outdated" : ""}`))];
  });
  if (rows.length === 0) return [];
  const list = element("details", "", element("summary", "", `Saved results (${rows.length})`), ...rows);
  list.open = document.querySelector("#saved details[open]") !== null;
  return [list];
}

// The buttons are made once, so that an update between a press and its release loses no click.
const verbs: [Verb, string, (view: View) => boolean][] = [
  ["check", "Check", (view) => !view.progress],
  ["simulate", "Simulate", (view) => !view.progress],
  ["stop", "Stop", (view) => view.progress !== null],
  ["resume", "Resume", (view) => !view.progress && view.saved.some((each) => each.resumable)],
];
const buttons = verbs.map(([verb, text, isEnabled]) => ({ made: button("", text, { kind: "run", verb }), isEnabled }));
const title = element("strong", "");
byId("controls").append(title, ...buttons.map(({ made }) => made));

window.addEventListener("message", ({ data: view }: MessageEvent<View>) => {
  title.textContent = view.name;
  for (const { made, isEnabled } of buttons) made.disabled = !(view.trusted && isEnabled(view));
  byId("status").replaceChildren(...status(view));
  byId("saved").replaceChildren(...(view.progress ? [] : savedResults(view)));
  byId("report").hidden = view.progress !== null || !view.hasReport;
  byId("report").classList.toggle("outdated", view.result?.outdated ?? false);
});

/** The report links to its own copy of a line, and writes the column at the end of the link's text. */
function placeOf(link: HTMLAnchorElement): Place | undefined {
  const file = document.getElementById(link.hash.slice(1))?.closest("details")?.querySelector("summary")?.textContent;
  const [, line, column] = /:(\d+):(\d+)$/.exec(link.textContent ?? "") ?? [];
  return file && line ? { file, line: Number(line), column: Number(column) } : undefined;
}

document.addEventListener(
  "click",
  (event) => {
    const link = event.target instanceof Element ? event.target.closest<HTMLAnchorElement>("a.place") : null;
    const place = link && placeOf(link);
    if (!place) return;
    event.preventDefault();
    event.stopPropagation();
    editor.postMessage({ kind: "open", place });
  },
  { capture: true },
);

editor.postMessage({ kind: "ready" });
