// Keeps the Testing view's items the same as the server's.

import * as vscode from "vscode";

import { toLabel, toRange } from "./convert";
import type { Item, TreeChange } from "./protocol";

export const debuggable = new vscode.TestTag("debuggable");

export class Tree {
  private readonly items = new Map<string, vscode.TestItem>();

  constructor(private readonly controller: vscode.TestController) {}

  get(id: string): vscode.TestItem | undefined {
    return this.items.get(id);
  }

  apply(change: TreeChange): void {
    for (const id of change.removed) {
      const item = this.items.get(id);
      if (item) {
        this.childrenOf(item.parent).delete(id);
        this.forget(item);
      }
    }
    for (const item of change.items) {
      this.set(item);
    }
  }

  outdate(ids: string[]): void {
    this.controller.invalidateTestResults(ids.flatMap((id) => this.items.get(id) ?? []));
  }

  clear(): void {
    // The next server knows nothing of these results, and so could not say when they are outdated.
    this.controller.invalidateTestResults();
    this.controller.items.replace([]);
    this.items.clear();
  }

  private set(sent: Item): void {
    const uri = sent.uri === undefined ? undefined : vscode.Uri.parse(sent.uri);
    const known = this.items.get(sent.id);
    let item = known;
    // An item's URI cannot change, so a test that has moved gets a new item.
    if (!item || item.uri?.toString() !== uri?.toString()) {
      item = this.controller.createTestItem(sent.id, toLabel(sent.label), uri);
      const parent = sent.parent === undefined ? undefined : this.items.get(sent.parent);
      this.childrenOf(parent).add(item);
      this.items.set(sent.id, item);
      item.children.replace([...(known?.children ?? [])].map(([, child]) => child));
    }
    item.description = sent.description;
    item.range = sent.range && toRange(sent.range);
    item.error = sent.error;
    item.tags = sent.canDebug ? [debuggable] : [];
  }

  private childrenOf(parent: vscode.TestItem | undefined): vscode.TestItemCollection {
    return parent?.children ?? this.controller.items;
  }

  private forget(item: vscode.TestItem): void {
    this.items.delete(item.id);
    item.children.forEach((child) => {
      this.forget(child);
    });
  }
}
