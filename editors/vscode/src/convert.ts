// From the server's values to VS Code's.

import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";

import type { CoveredLine, Failure } from "./protocol";

export function toRange({ start, end }: lsp.Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export function toMessage(failure: Failure): vscode.TestMessage {
  // A string is shown as it is, where a MarkdownString would be rendered.
  const message = new vscode.TestMessage(failure.message);
  message.expectedOutput = failure.expected;
  message.actualOutput = failure.actual;
  if (failure.location) {
    const { uri, range } = failure.location;
    message.location = new vscode.Location(vscode.Uri.parse(uri), toRange(range));
  }
  message.stackTrace = failure.stack.map(
    ({ label, location: { uri, range } }) =>
      new vscode.TestMessageStackFrame(label, vscode.Uri.parse(uri), toRange(range).start),
  );
  return message;
}

export function toStatement(line: CoveredLine): vscode.StatementCoverage {
  // Collectors say how many of a line's branches were taken, and not where each is.
  const branches = Array.from(
    { length: line.branches },
    (_, index) => new vscode.BranchCoverage(index < line.branchesCovered),
  );
  return new vscode.StatementCoverage(line.hits, new vscode.Position(line.line, 0), branches);
}

/** The output pane is a terminal, which needs a carriage return at each line's end. */
export function toTerminalText(text: string): string {
  return (text.endsWith("\n") ? text : `${text}\n`).replaceAll("\n", "\r\n");
}

/** A label would show `$(name)` as an icon. */
export function toLabel(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}

/** A notification would make a link of `[text](command:…)`. */
export function toNotification(text: string): string {
  return `testrig: ${text.replaceAll("](", "] (")}`;
}
