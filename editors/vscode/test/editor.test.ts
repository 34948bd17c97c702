// Uses the packaged extension as a person would, on a C# project on Microsoft.Testing.Platform, an
// F# project on VSTest and a pytest project. Each step goes on from the one before.
//
// It needs code-server, Chromium, the .NET SDK, pytest and coverage.py. TESTRIG names the binary.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { test } from "node:test";

import { Editor, until } from "./editor";

const TESTRIG = resolve(process.env.TESTRIG ?? "../../target/debug/testrig");

const PRICES = `def total(prices):
    if not prices:
        return 0
    return sum(prices) + 1
`;

const TEST_PRICES = `import os
import pathlib
import time

from prices import total


def check(prices, expected):
    assert total(prices) == expected


def test_total():
    check([2, 3], 5)


def test_waits():
    pid = pathlib.Path(__file__).parents[2] / "pid"
    if pid.exists():
        pid.write_text(str(os.getpid()))
        time.sleep(600)
`;

// A screen reader calls a project by its description.
const PYTEST = /^pytest\.ini/;
const DOTNET = /^Calc\.slnx/;

const home = fs.mkdtempSync(join(tmpdir(), "testrig-vscode-"));
const workspace = join(home, "shop");

function write(file: string, text: string): void {
  fs.mkdirSync(dirname(join(workspace, file)), { recursive: true });
  fs.writeFileSync(join(workspace, file), text);
}

function isAlive(pid: number): boolean {
  try {
    return !fs.readFileSync(`/proc/${String(pid)}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

const steps: Record<string, (editor: Editor) => Promise<void>> = {
  async "it starts once the folder is trusted, and says that the binary is missing"(editor) {
    const { page } = editor;
    const trust = page.getByRole("button", { name: /^Yes, I trust/ });
    await trust.waitFor();
    assert.equal(await page.getByRole("tab", { name: "Testing" }).count(), 0);
    await trust.click();
    const notice = page.locator(".notification-toast", { hasText: 'testrig" was not found' });
    await notice.getByRole("button", { name: "Open Settings" }).waitFor();
    await editor.screenshot("missing");
    fs.symlinkSync(TESTRIG, join(home, "testrig"));
    await notice.getByRole("button", { name: "Try Again" }).click();
  },

  async "opening a file gives lenses, and builds nothing"(editor) {
    await editor.open("Sums.cs");
    await editor.firstLens().waitFor();
    assert.ok(!fs.existsSync(join(workspace, "calc/Calc.Tests/obj")));
  },

  async "the tree fills"(editor) {
    await editor.page.getByRole("tab", { name: "Testing" }).click();
    await editor.unfold(PYTEST, /^test_prices\.py/);
    await editor.row(/^test_total/).waitFor();
    await editor.unfold(DOTNET, /^Calc\.FSharp\.Tests/, /^Calc \(/, /^Parity \(/);
    await editor.row(/^zero is even/).waitFor();
    const namespace = editor.page.getByRole("treeitem", { name: /^Calc\.Tests/, level: 3 });
    await editor.unfold(/^Calc\.Tests/, namespace, /^Limits/, /^Sums/, /^Adds/);
    assert.equal(await editor.row(/^\(a: 1, b: 2, sum: 3\)/).getAttribute("aria-level"), "6");
    await editor.screenshot("tree");
  },

  async "one test runs from the gutter, and one from its lens"(editor) {
    await editor.firstRun(/^Adds/, () => editor.clickGutter("[Theory]"));
    await editor.shows(/^Adds/, "passed");
    await editor.shows(/^KeepsTheRest/, "unset");
    await editor.open("Parity.fs");
    await editor.firstRun(/^zero is even/, () => editor.firstLens().click());
    await editor.shows(/^zero is even/, "passed");
  },

  async "a failure shows its values at its line"(editor) {
    const { page } = editor;
    await editor.open("test_prices.py");
    await editor.firstRun(/^test_total/, () => editor.clickGutter("def test_total"));
    await editor.shows(/^test_total/, "failed");
    const inline = page.locator(".test-error-content-widget", { hasText: "6 != 5" });
    await until("the values stood at the assertion", () => editor.isBeside(inline, "assert"));
    await inline.click();
    const peek = page.locator(".test-output-peek");
    await peek.locator(".editor.original .view-line", { hasText: /^5$/ }).waitFor();
    await peek.locator(".editor.modified .view-line", { hasText: /^6$/ }).first().waitFor();
    const caller = peek.getByRole("listitem", { name: /line 13 in prices/ });
    await caller.waitFor();
    await editor.screenshot("failure");
    await caller.locator(".codicon-go-to-file").click();
    await page.locator(".statusbar").getByText(/^Ln 13,/).waitFor();
    await page.keyboard.press("Escape");
  },

  async "a fix and a save turn it green under continuous run"(editor) {
    const { keyboard } = editor.page;
    await editor.press(PYTEST, "Turn on Continuous Run");
    await editor.open("prices.py");
    await editor.line("sum(prices)").click();
    for (const key of ["End", "Backspace", "Backspace", "Backspace", "Backspace", "Control+S"]) {
      await keyboard.press(key);
    }
    await editor.shows(/^test_total/, "passed");
    await editor.shows(/^Adds/, "passed");
    await editor.shows(/^test_waits/, "passed");
    await editor.screenshot("continuous");
    await editor.command("Test: Stop Continuous Run");
  },

  async "coverage shows in the gutter"(editor) {
    const { page } = editor;
    await editor.press(PYTEST, "Run Test with Coverage");
    // Three of four lines, and one of two branches.
    await page.getByRole("treeitem", { name: /^prices\.py/ }).getByText("66.67%").waitFor();
    await page.locator(".coverage-deco-gutter.coverage-deco-miss").first().waitFor();
    await page.locator(".coverage-deco-gutter.coverage-deco-hit").first().waitFor();
    await editor.screenshot("coverage");
    const header = page.locator(".pane-header", { hasText: "Test Coverage" });
    await header.hover();
    await header.locator(".codicon-widget-close").click();
  },

  async "an edit outdates a result"(editor) {
    await editor.open("test_prices.py");
    await editor.line("check([2, 3]").click();
    await editor.page.keyboard.press("End");
    await editor.page.keyboard.type("  # edited");
    await editor.shows(/^test_total/, "outdated");
    await editor.shows(/^test_waits/, "passed");
  },

  async "a run is cancelled"(editor) {
    const file = join(home, "pid");
    fs.writeFileSync(file, "");
    await editor.press(/^test_waits/, "Run Test");
    await editor.shows(/^test_waits/, "running");
    await until("the test began", () => fs.readFileSync(file, "utf8") !== "");
    await editor.command("Test: Cancel Test Run");
    await until("the test ended", () => !isAlive(Number(fs.readFileSync(file, "utf8"))));
    await editor.shows(/^test_waits/, "skipped");
  },

  async "debugging attaches to the process that waits"(editor) {
    const file = join(editor.debuggerFolder, "attach.json");
    await editor.press(/^KeepsTheRest/, "Debug Test");
    await until("the debugger was asked to attach", () => fs.existsSync(file));
    const { processId } = JSON.parse(fs.readFileSync(file, "utf8")) as { processId: number };
    assert.match(fs.readFileSync(`/proc/${String(processId)}/cmdline`, "utf8"), /Calc\.Tests/);
    await editor.screenshot("debug");
    await editor.command("Test: Cancel Test Run");
    await until("the process ended", () => !isAlive(processId));
  },
};

void test("the extension in VS Code", async (context) => {
  const filter = (path: string) => !["bin", "obj"].includes(basename(path));
  fs.cpSync("../../examples/dotnet-calc", join(workspace, "calc"), { recursive: true, filter });
  write("prices/pytest.ini", "");
  write("prices/prices.py", PRICES);
  write("prices/test_prices.py", TEST_PRICES);
  write(".vscode/settings.json", JSON.stringify({ "testrig.path": join(home, "testrig") }));

  const editor = await Editor.start(home, workspace);
  try {
    for (const [name, step] of Object.entries(steps)) {
      const started = Date.now();
      await step(editor);
      context.diagnostic(`${name} (${String(Date.now() - started)} ms)`);
    }
  } catch (error) {
    await editor.screenshot("error");
    throw error;
  } finally {
    await editor.close();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 10 });
  }
});
