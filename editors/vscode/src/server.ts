// Starts `testrig lsp`, or says what to do if that cannot be done.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

import * as vscode from "vscode";
import { LanguageClient, type LanguageClientOptions } from "vscode-languageclient/node";

import { toNotification } from "./convert";

/** A client for the program of the settings, not yet started. */
export async function createClient(
  outputChannel: vscode.OutputChannel,
): Promise<LanguageClient | undefined> {
  const settings = vscode.workspace.getConfiguration("testrig");
  const command = settings.get("path", "testrig");
  try {
    await promisify(execFile)(command, ["lsp", "--help"], { timeout: 60_000 });
  } catch (error) {
    void explain(command, (error as NodeJS.ErrnoException).code === "ENOENT");
    return undefined;
  }
  const options: LanguageClientOptions = {
    // Any file may be one that tests depend on.
    documentSelector: [{ scheme: "file" }],
    initializationOptions: { refreshOnSave: settings.get("refreshOnSave", true) },
    outputChannel,
    middleware: {
      // The gutter offers the same, and these would put a light bulb on every line.
      provideCodeActions: () => [],
      // A lens saves first, as the Testing view does.
      executeCommand: async (name, args, next): Promise<unknown> => {
        if (vscode.workspace.getConfiguration("testing").get<boolean>("saveBeforeTest", true)) {
          await vscode.workspace.saveAll(false);
        }
        return next(name, args);
      },
    },
  };
  const client = new LanguageClient("testrig", { command, args: ["lsp"] }, options);
  client.registerFeature({
    fillClientCapabilities: (capabilities) => {
      capabilities.experimental = { testrig: true };
    },
    initialize: () => undefined,
    getState: () => ({ kind: "static" }),
    clear: () => undefined,
  });
  return client;
}

async function explain(command: string, isMissing: boolean): Promise<void> {
  const cause = isMissing ? "was not found" : "cannot run `lsp`, and may be too old";
  const message =
    `the program "${command}" ${cause}. Install it with \`cargo install --locked --path cli\` ` +
    "in testrig's checkout, or name it in the setting testrig.path.";
  const choice = await vscode.window.showErrorMessage(
    toNotification(message),
    "Open Settings",
    "Try Again",
  );
  if (choice === "Open Settings") {
    await vscode.commands.executeCommand("workbench.action.openSettings", "testrig.path");
  } else if (choice === "Try Again") {
    await vscode.commands.executeCommand("testrig.restart");
  }
}
