// Connects VS Code's Testing view to `testrig lsp`, which holds all of the logic.
//
// package.json declares no support for untrusted workspaces, so none of this runs in one.

import * as vscode from "vscode";
import { type LanguageClient, State } from "vscode-languageclient/node";

import * as protocol from "./protocol";
import { coveredLines, Runs } from "./runs";
import { createClient } from "./server";
import { debuggable, Tree } from "./tree";

interface Connection {
  client: LanguageClient;
  runs: Runs;
}

/** It has no value while the program is missing. */
let connection: Promise<Connection | undefined> = Promise.resolve(undefined);

export function activate(context: vscode.ExtensionContext): void {
  const controller = vscode.tests.createTestController("testrig", "testrig");
  const channel = vscode.window.createOutputChannel("testrig");
  const tree = new Tree(controller);
  // Discovering builds the projects, so it waits until VS Code asks for the tests.
  let isDiscovered = false;

  async function discover(token = new vscode.CancellationTokenSource().token): Promise<void> {
    isDiscovered = true;
    try {
      await (await connection)?.client.sendRequest(protocol.discover, {}, token);
    } catch (error) {
      channel.appendLine(`The discovery did not end: ${String(error)}`);
    }
  }

  async function connect(): Promise<Connection | undefined> {
    const client = await createClient(channel);
    if (!client) {
      return undefined;
    }
    const runs = new Runs(client, controller, tree);
    client.onNotification(protocol.tree, (change) => {
      tree.apply(change);
    });
    client.onNotification(protocol.outdated, ({ items }) => {
      tree.outdate(items);
    });
    // The client starts a server again by itself after a crash.
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Stopped) {
        runs.abandon();
        tree.clear();
      } else if (newState === State.Running && isDiscovered) {
        void discover();
      }
    });
    await client.start();
    return { client, runs };
  }

  function restart(): void {
    // The client shows why a start failed.
    connection = deactivate()
      .then(connect)
      .catch(() => undefined);
  }

  function addProfile(label: string, kind: vscode.TestRunProfileKind, mode: protocol.Mode): void {
    const start = async (request: vscode.TestRunRequest, token: vscode.CancellationToken) => {
      if (!(await connection)) {
        restart();
      }
      await (await connection)?.runs.start(mode, request, token);
    };
    const tag = mode === "debug" ? debuggable : undefined;
    const profile = controller.createRunProfile(label, kind, start, true, tag, mode !== "debug");
    profile.loadDetailedCoverage = (_, file) => Promise.resolve(coveredLines.get(file) ?? []);
  }

  addProfile("Run", vscode.TestRunProfileKind.Run, "run");
  addProfile("Run with Coverage", vscode.TestRunProfileKind.Coverage, "coverage");
  addProfile("Debug", vscode.TestRunProfileKind.Debug, "debug");
  controller.resolveHandler = () => discover();
  controller.refreshHandler = discover;
  context.subscriptions.push(
    controller,
    channel,
    vscode.commands.registerCommand("testrig.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("testrig")) {
        restart();
      }
    }),
  );
  restart();
}

export async function deactivate(): Promise<void> {
  const ending = await connection;
  // A server that does not stop in time is killed.
  await ending?.client.dispose().catch(() => undefined);
}
