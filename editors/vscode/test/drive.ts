// Uses the packaged extension as a person would. Each step goes on from the last, and leaves a screenshot in out/.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { Locator } from "playwright-core";
import { type Editor, launch, TRAWL } from "./editor";

let editor: Editor;
let steps = 0;
let hasFailed = false;

before(async () => {
  editor = await launch(process.argv.slice(2));
});
after(() => editor.close());

function step(name: string, body: () => Promise<void>): void {
  void test(name, async (context) => {
    if (hasFailed) return context.skip();
    hasFailed = true;
    await body().finally(() => editor.page.screenshot({ path: `out/${++steps}.png` }));
    hasFailed = false;
  });
}

function workbench(selector: string, hasText?: string | RegExp): Locator {
  return editor.page.locator(selector, { hasText }).first();
}

function panel(selector: string, hasText?: string | RegExp): Locator {
  return editor.page
    .frameLocator("iframe.webview")
    .frameLocator("#active-frame")
    .locator(selector, { hasText })
    .first();
}

function lens(title: string): Locator {
  return workbench(".codelens-decoration a:visible", new RegExp(`^${title}$`));
}

/** Types into the quick pick, and takes the entry with that label. */
async function pick(typed: string, label: string): Promise<void> {
  await workbench(".command-center-center").click();
  await workbench(".quick-input-box input").fill(typed);
  await workbench(".quick-input-list .monaco-list-row", label).click();
}

async function command(title: string): Promise<void> {
  await pick(`>${title}`, title);
}

async function open(file: string): Promise<void> {
  await command("View: Focus First Editor Group");
  await pick(file, file);
  await workbench(".tab.active", file).waitFor();
}

async function typeAtEndOf(line: string, text: string): Promise<void> {
  await workbench(".view-line", line).click();
  await editor.page.keyboard.press("End");
  await editor.page.keyboard.insertText(text);
}

async function distinctStates(where: string): Promise<number> {
  return Number((await panel(`${where} dt:text("Distinct states") + dd`).innerText()).replace(/\D/g, ""));
}

async function until(isTrue: () => Promise<boolean>): Promise<void> {
  for (let tries = 0; !(await isTrue()); tries++) {
    assert.ok(tries < 300, `never true: ${isTrue}`);
    await editor.page.waitForTimeout(200);
  }
}

step("an untrusted workspace shows errors and checks nothing", async () => {
  await workbench(".explorer-item", "Seats.tla").dblclick();
  await workbench(".statusbar-item", "Restricted Mode").waitFor();
  await command("View: Toggle Primary Side Bar Visibility");
  await typeAtEndOf("sold <= 1", " + typo");
  await workbench(".squiggly-error").waitFor();
  await command("File: Revert File");
  await workbench(".squiggly-error").waitFor({ state: "detached" });
  await command("trawl: Show Results");
  await panel(".note", "Trust this workspace").waitFor();
  assert.ok(await panel("button", "Check").isDisabled());
  assert.equal(await lens("Check").count(), 0);
  assert.ok(!existsSync(join(editor.folder, ".trawl")));
});

step("trusting it brings the lenses", async () => {
  await workbench(".statusbar-item", "Restricted Mode").click();
  await workbench(".workspace-trust-editor .monaco-button", /^Trust/).click();
  await workbench(".statusbar-item", "Restricted Mode").waitFor({ state: "hidden" });
  await workbench(".monaco-modal-editor-block .codicon-close").click();
  await open("Dials.tla");
  await lens("Check").waitFor();
});

step("a check shows its progress", async () => {
  await lens("Check").click();
  const first = await distinctStates("#status");
  await until(async () => (await distinctStates("#status")) > first + 50_000);
});

step("a stopped check is no pass", async () => {
  await panel("button", "Stop").click();
  await panel("#report h1.open", /stopped/i).waitFor();
});

step("a resumed check goes on from where it stopped", async () => {
  const stoppedAt = await distinctStates("#report");
  await panel("button", "Resume").click();
  await panel("h1", "Resuming").waitFor();
  await until(async () => (await distinctStates("#status")) > stoppedAt);
  await lens("Stop").click();
  await panel("#report h1.open", /stopped/i).waitFor();
  const status = execFileSync(TRAWL, ["status", "--json"], { cwd: editor.folder, encoding: "utf8" });
  assert.equal(JSON.parse(status).resumed_at, stoppedAt);
});

step("a simulation leaves the stopped check to resume", async () => {
  await panel("button", "Simulate").click();
  await panel("#status dt", "Walks").waitFor();
  await panel("button", "Stop").click();
  await panel("#report h1.open").waitFor();
  assert.ok(await panel("button", "Resume").isEnabled());
});

step("a violation shows its trace, with the changes marked", async () => {
  editor.configure({ "workbench.colorTheme": "Default Dark Modern" });
  await open("Seats.tla");
  await command("trawl: Check the Model");
  await panel("#report h1.bad", "Safe").waitFor();
  await panel("#state-5 .changed", "sold = 2").waitFor();
  await workbench(".squiggly-error").waitFor();
});

step("a step of the trace leads to its source", async () => {
  await panel("#state-4 a.place").click();
  await workbench(".statusbar-item", "Ln 15, Col 12").waitFor();
  await panel("#report .reason a.place").click();
  await workbench(".statusbar-item", "Ln 22, Col 12").waitFor();
});

step("an edit makes the result outdated, and an undo current again", async () => {
  await typeAtEndOf("sold <= 1", "0");
  await panel(".note", "Outdated").waitFor();
  await editor.page.keyboard.press("ControlOrMeta+z");
  await panel(".note", "Outdated").waitFor({ state: "detached" });
  await typeAtEndOf("sold <= 1", "0");
  await panel(".note", "Outdated").waitFor();
});

step("a check saves the edit first", async () => {
  await panel("button", "Check").click();
  await panel("#report h1.good").waitFor();
  assert.equal(await panel(".note").count(), 0);
});

step("a saved result outlives the window, and still goes out of date", async () => {
  await Promise.all([editor.page.waitForEvent("load"), command("Developer: Reload Window")]);
  await workbench(".monaco-breadcrumb-item", "Safe").waitFor({ timeout: 180_000 });
  await open("Seats.tla");
  await command("trawl: Show Results");
  await panel("#report h1.good").waitFor();
  await panel("summary", "Saved results").click();
  await typeAtEndOf("sold <= 10", " + typo");
  await panel(".note", "Outdated").waitFor();
  await panel("#saved div", "outdated").waitFor();
});

step("a check on save that fails shows its error, and no earlier report", async () => {
  editor.configure({ "trawl.checkOnSave": true });
  await until(async () => {
    await command("File: Save");
    return panel("#status h1.bad").isVisible();
  });
  await panel("#status button", "Seats.tla:22").click();
  await workbench(".statusbar-item", "Ln 22, Col 25").waitFor();
  assert.ok(await panel("#report").isHidden());
  editor.configure({ "trawl.checkOnSave": false });
});

step("a missing configuration is offered, and a spec's text stays text", async () => {
  await open("Markup.tla");
  await command("trawl: Check the Model");
  await workbench(".notification-toast .monaco-button", "Write a Configuration").click();
  await workbench(".tab.active", "Markup.cfg").waitFor();
  await command("trawl: Check the Model");
  await panel("#state-2 .changed", `text = "<b id='made'>$&</b>"`).waitFor();
  assert.equal(await panel("#made").count(), 0);
  const hasRun = await panel("body").evaluate((body) => {
    body.append(Object.assign(document.createElement("script"), { text: "document.body.id = 'ran'" }));
    return body.id === "ran";
  });
  assert.ok(!hasRun, "the policy lets an unknown script run");
});

step("a missing program is reported, and a corrected path takes effect", async () => {
  editor.configure({ "trawl.path": join(editor.folder, "absent") });
  await workbench(".notification-toast", "Install trawl, or set its path").waitFor();
  editor.configure({ "trawl.path": TRAWL });
  await lens("Check").click();
  await panel("#report h1.bad", "TypeOK").waitFor();
});
