// A debug adapter that agrees to everything, and saves the arguments of `attach` beside itself.

import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import * as vscode from "vscode";

interface Request {
  seq: number;
  command: string;
  arguments: unknown;
}

class Adapter extends vscode.Disposable implements vscode.DebugAdapter {
  private readonly answers = new vscode.EventEmitter<vscode.DebugProtocolMessage>();
  readonly onDidSendMessage = this.answers.event;

  handleMessage(message: vscode.DebugProtocolMessage): void {
    const { seq, command, arguments: args } = message as Request;
    if (command === "attach") {
      writeFileSync(join(__dirname, "attach.part"), JSON.stringify(args));
      renameSync(join(__dirname, "attach.part"), join(__dirname, "attach.json"));
    }
    this.answers.fire({ type: "response", request_seq: seq, command, success: true, body: {} });
  }
}

export function activate(): void {
  vscode.debug.registerDebugAdapterDescriptorFactory("coreclr", {
    createDebugAdapterDescriptor: () =>
      new vscode.DebugAdapterInlineImplementation(new Adapter(() => undefined)),
  });
}
