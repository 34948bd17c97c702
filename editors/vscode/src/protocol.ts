// The messages that `testrig lsp` adds to LSP, as docs/schemas/lsp.json defines them.

import { type Location, NotificationType, type Range, RequestType } from "vscode-languageclient/node";

export type Mode = "run" | "coverage" | "debug";

export interface RunParams {
  run: string;
  mode: Mode;
  include?: string[];
  exclude?: string[];
  continuous?: boolean;
}

export interface Item {
  id: string;
  parent?: string;
  label: string;
  description?: string;
  uri?: string;
  range?: Range;
  error?: string;
  canDebug?: boolean;
}

export interface Failure {
  message: string;
  expected?: string;
  actual?: string;
  location?: Location;
  stack: { label: string; location: Location }[];
}

export interface ItemState {
  item: string;
  state: "queued" | "running" | "passed" | "skipped" | "failed" | "errored";
  duration?: number;
  failure?: Failure;
  output?: string;
}

export interface CoveredLine {
  line: number;
  hits: number;
  branches: number;
  branchesCovered: number;
}

export interface AttachConfiguration {
  name: string;
  type: string;
  request: string;
}

export interface TreeChange {
  removed: string[];
  items: Item[];
}

export interface RunEnd {
  problems: string[];
  cancelled: boolean;
}

type OfRun<Params> = Params & { run: string };

export const discover = new RequestType<object, null, void>("testrig/discover");
export const run = new RequestType<RunParams, null, void>("testrig/run");
export const cancel = new RequestType<{ run: string }, null, void>("testrig/cancel");

export const tree = new NotificationType<TreeChange>("testrig/tree");
export const outdated = new NotificationType<{ items: string[] }>("testrig/outdated");
export const runStarted = new NotificationType<OfRun<{ continuous?: string }>>("testrig/runStarted");
export const states = new NotificationType<OfRun<{ states: ItemState[] }>>("testrig/states");
export const output = new NotificationType<OfRun<{ text: string }>>("testrig/output");
export const coverage = new NotificationType<OfRun<{ uri: string; lines: CoveredLine[] }>>(
  "testrig/coverage",
);
export const attach = new NotificationType<OfRun<{ configuration: AttachConfiguration }>>(
  "testrig/attach",
);
export const runFinished = new NotificationType<OfRun<RunEnd>>("testrig/runFinished");
