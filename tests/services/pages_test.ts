// The status pages in headless Chromium, which .ci/install_browser installs.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "npm:playwright-core@1.66.1";
import { SparkContext } from "../../mod.ts";
import { Folder } from "../folder_support.ts";

const MARKUP = `<img src="x"><script>document.title = "ran"</script>`;

function launch() {
  const executablePath = Deno.env.get("PATH")!.split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH: run .ci/install_browser");
  const off = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({ executablePath, args: off.map((feature) => `--disable-${feature}`) });
}

// Playwright leaves timers and pipes of its own behind.
Deno.test("the status pages in a browser", { sanitizeOps: false, sanitizeResources: false }, async (t) => {
  using folder = new Folder();
  const gate = folder.path("gate"), report = folder.path("report.html");
  await using sc = new SparkContext({ master: "local[2]", progress: false, ui: { port: 0, token: "sesame" }, report });
  await using browser = await launch();
  const page = await browser.newPage({ httpCredentials: { username: "me", password: "sesame" } });
  const url = (await sc.uiUrl)!, complaints: string[] = [], origins = new Set<string>();
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  const see = (selector: string, hasText?: string) =>
    page.locator(selector, { hasText }).filter({ visible: true }).first().waitFor();
  const click = (name: string | RegExp) => page.getByRole("link", { name }).first().click();

  const sums = sc.range(0, 1000, 1, 4).map((n) => [n % 8, n] as [number, number]).reduceByKey((a, b) => a + b, 4)
    .mapValues((sum) => sum + 1).setName(MARKUP).cache();
  await sums.count();

  await t.step("follow a job as it runs, without a reload", async () => {
    await page.goto(url);
    const job = sums.repartition(4).mapPartitionsWithIndex(async function* (index, records) {
      while (index === 3 && !await Deno.stat(gate).catch(() => false)) await new Promise((go) => setTimeout(go, 20));
      yield* records;
    }).collect();
    await click(/^collect at pages_test\.ts:\d+$/);
    await see(".stage.running", "3 / 4");
    await see(".stage.skipped", "reduceByKey");
    await see(".rdd.cached");
    await see(".lane .running");
    assert.equal(await page.locator(".edge").count(), 2);
    const heading = (await page.$("h1"))!;
    await Deno.writeTextFile(gate, "");
    assert.equal((await job).length, 8);
    await see(".facts .badge", "succeeded");
    assert.equal(await page.locator(".lane .succeeded").count(), 8);
    assert.ok(await heading.isVisible());
  });

  await t.step("show a stage's skew, the executors and storage", async () => {
    await page.locator(".graph .stage.succeeded").first().click();
    await see("h2", "Skew across partitions");
    await click("Executors");
    await see(".badge.alive");
    await click("Storage");
    await see("tr", "MEMORY_ONLY");
    await see("td", MARKUP);
  });

  await t.step("show a failure and its stack, as text", async () => {
    await assert.rejects(sums.foreach(function explode() {
      throw new Error(MARKUP);
    }));
    await click("Jobs");
    await click(/^foreach at/);
    await see(".failure p", MARKUP);
    await see(".failure pre", "explode");
    assert.equal(await page.locator("main img, main script").count(), 0);
  });

  await t.step("have a light and a dark look, load nothing from elsewhere and break no policy", async () => {
    for (const [colorScheme, colour] of [["light", "rgb(247, 246, 244)"], ["dark", "rgb(20, 21, 25)"]] as const) {
      await page.emulateMedia({ colorScheme });
      assert.equal(await page.evaluate("getComputedStyle(document.body).backgroundColor"), colour);
    }
    assert.deepEqual([complaints, [...origins]], [[], [url]]);
  });

  await t.step("say when the application has ended", async () => {
    await sc.stop();
    await see("#live", "has ended");
  });

  await t.step("work as a report", async () => {
    await page.goto(pathToFileURL(report).href);
    complaints.length = 0;
    await page.reload();
    await click(/^collect at/);
    await see(".stage.skipped");
    assert.equal(await page.locator("main").filter({ visible: true }).count(), 1);
    await click("Storage");
    await see("td", MARKUP);
    assert.deepEqual(complaints, []);
  });
});
