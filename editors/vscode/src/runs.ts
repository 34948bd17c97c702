// Sends the Testing view's requests to the server, and shows each of the server's runs in the view.

import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { toMessage, toNotification, toStatement, toTerminalText } from "./convert";
import * as protocol from "./protocol";
import type { Tree } from "./tree";

/** The lines behind each file's totals, which VS Code asks for when it shows the file. */
export const coveredLines = new WeakMap<vscode.FileCoverage, vscode.StatementCoverage[]>();

interface Shown {
  run: vscode.TestRun;
  /** The items that are queued or running. */
  waiting: Set<vscode.TestItem>;
  hasFailure: boolean;
}

export class Runs {
  private readonly shown = new Map<string, Shown>();
  private readonly continuous = new Map<string, vscode.TestRunRequest>();
  private count = 0;

  constructor(
    private readonly client: LanguageClient,
    private readonly controller: vscode.TestController,
    private readonly tree: Tree,
  ) {
    client.onNotification(protocol.runStarted, ({ run, continuous }) => {
      // A lens or a save has started it.
      if (!this.shown.has(run)) {
        const asked = continuous === undefined ? undefined : this.continuous.get(continuous);
        const { include, exclude, profile } = asked ?? {};
        this.show(run, new vscode.TestRunRequest(include, exclude, profile, asked !== undefined));
      }
    });
    client.onNotification(protocol.states, ({ run, states }) => {
      for (const state of states) {
        this.setState(run, state);
      }
    });
    client.onNotification(protocol.output, ({ run, text }) => {
      this.shown.get(run)?.run.appendOutput(toTerminalText(text));
    });
    client.onNotification(protocol.coverage, ({ run, uri, lines }) => {
      const statements = lines.map(toStatement);
      const file = vscode.FileCoverage.fromDetails(vscode.Uri.parse(uri), statements);
      coveredLines.set(file, statements);
      this.shown.get(run)?.run.addCoverage(file);
    });
    client.onNotification(protocol.attach, ({ run, configuration }) => {
      void this.attach(run, configuration);
    });
    client.onNotification(protocol.runFinished, ({ run, problems, cancelled }) => {
      this.end(run, cancelled ? undefined : problems[0]);
    });
  }

  async start(
    mode: protocol.Mode,
    request: vscode.TestRunRequest,
    token: vscode.CancellationToken,
  ): Promise<void> {
    this.count += 1;
    const name = `vscode ${String(this.count)}`;
    if (request.continuous) {
      this.continuous.set(name, request);
    } else {
      this.show(name, request);
    }
    token.onCancellationRequested(() => {
      this.continuous.delete(name);
      this.cancel(name);
    });
    try {
      await this.client.sendRequest(protocol.run, {
        run: name,
        mode,
        include: request.include?.map((item) => item.id),
        exclude: request.exclude?.map((item) => item.id),
        continuous: request.continuous,
      });
    } catch (error) {
      this.end(name, undefined);
      void vscode.window.showErrorMessage(toNotification(String(error)));
    }
  }

  /** Ends what a server that has gone can no longer end. */
  abandon(): void {
    const message = new vscode.TestMessage("it has no result: the testrig server stopped");
    for (const [name, { run, waiting }] of this.shown) {
      waiting.forEach((item) => {
        run.errored(item, message);
      });
      this.end(name, "the server stopped during a run");
    }
    if (this.continuous.size > 0) {
      this.continuous.clear();
      const advice = "the server stopped; turn continuous run off and on again";
      void vscode.window.showWarningMessage(toNotification(advice));
    }
  }

  private show(name: string, request: vscode.TestRunRequest): void {
    const run = this.controller.createTestRun(request);
    this.shown.set(name, { run, waiting: new Set(), hasFailure: false });
    run.token.onCancellationRequested(() => {
      this.cancel(name);
    });
  }

  private cancel(name: string): void {
    // A server that has gone has no run to stop.
    this.client.sendRequest(protocol.cancel, { run: name }).catch(() => undefined);
  }

  private end(name: string, problem: string | undefined): void {
    const shown = this.shown.get(name);
    this.shown.delete(name);
    shown?.run.end();
    // The view would otherwise show nothing but passes for a run that was no success.
    if (problem !== undefined && shown && !shown.hasFailure) {
      void vscode.window.showErrorMessage(toNotification(problem));
    }
  }

  private setState(name: string, sent: protocol.ItemState): void {
    const shown = this.shown.get(name);
    const item = this.tree.get(sent.item);
    if (!shown || !item) {
      return;
    }
    const { run, waiting } = shown;
    const messages = sent.failure ? [toMessage(sent.failure)] : [];
    const milliseconds = sent.duration === undefined ? undefined : sent.duration * 1000;
    if (sent.output !== undefined) {
      run.appendOutput(toTerminalText(sent.output), undefined, item);
    }
    waiting.delete(item);
    switch (sent.state) {
      case "queued":
        waiting.add(item);
        run.enqueued(item);
        break;
      case "running":
        waiting.add(item);
        run.started(item);
        break;
      case "passed":
        run.passed(item, milliseconds);
        break;
      case "skipped":
        run.skipped(item);
        break;
      case "failed":
      case "errored":
        shown.hasFailure = true;
        run[sent.state](item, messages, milliseconds);
    }
  }

  private async attach(name: string, configuration: protocol.AttachConfiguration): Promise<void> {
    const testRun = this.shown.get(name)?.run;
    const started = vscode.debug.startDebugging(undefined, { ...configuration }, { testRun });
    if (!(await Promise.resolve(started).catch(() => false))) {
      // The test process would wait for ever.
      this.cancel(name);
      const advice = `install an extension that debugs "${configuration.type}", such as C#`;
      void vscode.window.showErrorMessage(toNotification(`no debugger attached; ${advice}`));
    }
  }
}
