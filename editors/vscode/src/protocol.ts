// What `trawl lsp` adds to the protocol, and what the extension and its panel tell each other.

export type Mode = "check" | "simulate" | "resume" | "save";
export type Verb = "check" | "simulate" | "stop" | "resume" | "writeConfig";

/** A model, by the URIs of its files. */
export interface Model {
  spec: string;
  config: string;
}

/** The keys of `--progress json` that the panel shows. */
export interface Figures {
  distinct: number;
  generated: number;
  queue: number;
  depth: number;
  walks: number;
  rate: number;
  search_seconds: number;
  memory: number;
  disk: number;
  unsettled?: number;
  forecast?: { least_seconds: number; most_seconds: number | null } | null;
}

export interface Progress extends Model {
  mode: Mode;
  text: string;
  figures: Figures | null;
}

/** `file` is absolute, or relative to the spec's directory. Lines and columns count from 1. */
export interface Place {
  file: string;
  line: number;
  column: number;
}

export interface Result extends Model {
  mode: Mode;
  dir: string | null;
  /** Only `ok` is a pass. */
  verdict: string;
  text: string;
  resumable: boolean;
  outdated: boolean;
  report: {
    search_seconds?: number;
    diagnostics?: { message: string; help: string | null; location: Place | null }[];
  } | null;
}

export interface Outdated extends Model {
  outdated: boolean;
}

/** All that the panel shows above the report. */
export interface View {
  name: string;
  trusted: boolean;
  progress: Progress | null;
  result: Result | null;
  saved: Result[];
  /** Whether the report in the page is that of `result`. */
  hasReport: boolean;
  /** Why the results or the report could not be read. */
  problem: string | null;
}

export type PanelMessage =
  { kind: "ready" } | { kind: "run"; verb: Verb } | { kind: "select"; dir: string } | { kind: "open"; place: Place };
