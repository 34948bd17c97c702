// code-server with the packaged extension, and a Chromium page on it.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

import { type Browser, chromium, type Locator, type Page } from "playwright-core";

/** It only keeps a failure from hanging. */
const PATIENCE_MS = 180_000;
/** How long to wait before an action is tried again. */
const RETRY_MS = 5000;
const SCREENSHOTS = "dist/screenshots";

/** Nothing opens, saves or takes room by itself. */
const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "files.autoSave": "off",
  "remote.autoForwardPorts": false,
  "testing.automaticallyOpenPeekView": "never",
  "testing.automaticallyOpenTestResults": "neverOpen",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
  "workbench.tree.enableStickyScroll": false,
};

const ICONS = {
  unset: ".codicon-testing-unset-icon",
  running: ".codicon-loading",
  passed: ".codicon-testing-passed-icon:not(.retired)",
  outdated: ".codicon-testing-passed-icon.retired",
  failed: ".codicon-testing-failed-icon:not(.retired)",
  skipped: ".codicon-testing-skipped-icon",
};

function succeeds(action: Promise<void>): Promise<boolean> {
  return action.then(
    () => true,
    () => false,
  );
}

function exactly(text: string): RegExp {
  return new RegExp(`^${text.replaceAll(".", "\\.")}$`);
}

function which(program: string): string {
  return execFileSync("which", [program], { encoding: "utf8" }).trim();
}

export async function until(what: string, condition: () => boolean | Promise<boolean>) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) {
      throw new Error(`it never happened that ${what}`);
    }
    await setTimeout(100);
  }
}

export class Editor {
  private constructor(
    private readonly server: ChildProcess,
    private readonly browser: Browser,
    readonly page: Page,
    /** The folder of the extension that stands in for a debugger. */
    readonly debuggerFolder: string,
  ) {}

  /** Opens `workspace`, and keeps all of the editor's own files in `home`. */
  static async start(home: string, workspace: string): Promise<Editor> {
    const extensions = join(home, "extensions");
    const debuggerFolder = join(extensions, "testrig.debugger-0.0.1");
    cpSync("test/debugger/package.json", join(debuggerFolder, "package.json"));
    cpSync("dist/test/debugger/adapter.js", join(debuggerFolder, "adapter.js"));
    const folders = ["--user-data-dir", join(home, "data"), "--extensions-dir", extensions];
    // conda-forge's code-server runs the first `node` on PATH, and needs the one beside it.
    const PATH = [dirname(which("code-server")), process.env.PATH].join(delimiter);
    // Without VSCODE_CLI, extensions would get the PATH of a login shell.
    const own = { PATH, VSCODE_CLI: "1", XDG_CONFIG_HOME: home, EXTENSIONS_GALLERY: "{}" };
    const env = { ...process.env, ...own };
    mkdirSync(join(home, "data/User"), { recursive: true });
    writeFileSync(join(home, "data/User/settings.json"), JSON.stringify(SETTINGS));
    execFileSync("code-server", [...folders, "--install-extension", "testrig.vsix"], { env });

    const executablePath = which("chromium");
    const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
    const flags = "--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check";
    const server = spawn("code-server", [...folders, ...flags.split(" "), workspace], {
      env,
      stdio: ["ignore", "pipe", "inherit"],
      // It leads a group, so that all of its processes can be stopped at once.
      detached: true,
    });
    const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
    const editor = new Editor(server, browser, page, debuggerFolder);
    try {
      let address = "";
      createInterface(server.stdout).on("line", (line) => {
        address ||= /listening on (http:\S+)/.exec(line)?.[1] ?? "";
      });
      await until("code-server listened", () => address !== "");
      page.setDefaultTimeout(PATIENCE_MS);
      await page.route(
        (url) => url.hostname !== "127.0.0.1",
        (route) => route.abort(),
      );
      await page.goto(address);
    } catch (error) {
      await editor.close();
      throw error;
    }
    return editor;
  }

  async close(): Promise<void> {
    await this.browser.close();
    if (this.server.pid !== undefined && this.server.exitCode === null) {
      const exit = once(this.server, "exit");
      process.kill(-this.server.pid, "SIGKILL");
      await exit;
    }
  }

  async screenshot(name: string): Promise<void> {
    mkdirSync(SCREENSHOTS, { recursive: true });
    await this.page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });
  }

  /** Runs a command of the palette, by its whole title. */
  async command(title: string): Promise<void> {
    await this.pick(`>${title}`, title);
  }

  async open(file: string): Promise<void> {
    await this.pick(file, file);
    await this.page.locator(`.editor-instance > .monaco-editor[data-uri$="/${file}"]`).waitFor();
  }

  private async pick(typed: string, label: string): Promise<void> {
    const widget = this.page.locator(".quick-input-widget");
    const entry = widget.locator(".label-name", { hasText: exactly(label) }).first();
    // A view that has just opened may take the focus, which closes the list.
    await until(`"${label}" was picked`, async () => {
      try {
        await this.page.keyboard.press("F1");
        await widget.locator("input[type=text]").fill(typed, { timeout: RETRY_MS });
        await entry.click({ timeout: RETRY_MS });
        return true;
      } catch {
        await this.page.keyboard.press("Escape");
        return false;
      }
    });
  }

  /** The row of the Testing view whose description for screen readers matches. */
  row(label: RegExp): Locator {
    return this.page.locator(".test-explorer").getByRole("treeitem", { name: label }).first();
  }

  /** Waits until a row has the icon of this state. */
  async shows(label: RegExp, state: keyof typeof ICONS): Promise<void> {
    await this.row(label).locator(`.computed-state${ICONS[state]}`).waitFor();
  }

  /** Unfolds each of these rows, of which each is within the one before. */
  async unfold(...rows: (RegExp | Locator)[]): Promise<void> {
    for (const named of rows) {
      const row = named instanceof RegExp ? this.row(named) : named;
      await until(`${String(row)} unfolded`, async () => {
        if ((await row.getAttribute("aria-expanded")) === "false") {
          await row.locator(".monaco-tl-twistie").click();
        }
        return (await row.getAttribute("aria-expanded")) === "true";
      });
    }
  }

  /** Presses one of the buttons that a row shows under the pointer. */
  async press(label: RegExp, button: string): Promise<void> {
    // The row may move away from under the pointer.
    await until(`"${button}" was pressed`, async () => {
      await this.row(label).hover();
      const own = this.row(label).getByRole("button", { name: button, exact: true });
      return succeeds(own.click({ timeout: RETRY_MS }));
    });
  }

  /** Starts a test's first run. A click is lost if the editor redraws its lines just then. */
  async firstRun(label: RegExp, click: () => Promise<void>): Promise<void> {
    await until(`${String(label)} started`, async () => {
      await click();
      const icon = this.row(label).locator(`.computed-state:not(${ICONS.unset})`);
      return succeeds(icon.waitFor({ timeout: 4 * RETRY_MS }));
    });
  }

  firstLens(): Locator {
    return this.page.locator(".codelens-decoration a", { hasText: "Run test" }).first();
  }

  /** A line of the open file that holds this text. */
  line(text: string): Locator {
    return this.page.locator(".editor-instance .view-line", { hasText: text }).first();
  }

  /** Whether something stands at the height of the line that holds this text. */
  async isBeside(thing: Locator, text: string): Promise<boolean> {
    const line = await this.line(text).boundingBox();
    const box = await thing.boundingBox({ timeout: RETRY_MS }).catch(() => null);
    return line !== null && box !== null && Math.abs(box.y - line.y) < line.height / 2;
  }

  /** Clicks the gutter's icon beside the line that holds this text. */
  async clickGutter(text: string): Promise<void> {
    // Lenses push the lines down as they come.
    await this.firstLens().waitFor();
    const icons = this.page.locator(".editor-instance .testing-run-glyph");
    await until(`the gutter had an icon beside ${text}`, async () => {
      for (const icon of await icons.all()) {
        if (await this.isBeside(icon, text)) {
          return succeeds(icon.click({ timeout: RETRY_MS }));
        }
      }
      return false;
    });
  }
}
