// An operator on the web page, in Chromium. service/page_test.go sets the scene.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { launch } from "./browser.js";

const env = process.env;
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 390, height: 844 } });
page.setDefaultTimeout(120_000);
const trouble = [];
page.on("dialog", (dialog) => trouble.push(`a script ran: ${dialog.message()}`));
page.on("request", (request) => request.url().startsWith(env.URL) || trouble.push(`loaded ${request.url()}`));
page.on("console", (message) => /Content Security Policy/.test(message.text()) && trouble.push(message.text()));

const card = (id) => page.locator(`[id="${id}"]`);
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
const reaches = (id, standing) => card(id).locator(`.pill.${standing}`).waitFor();

function code() {
  const bits = [...new URL(env.OTPAUTH).searchParams.get("secret")]
    .map((letter) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".indexOf(letter).toString(2).padStart(5, "0")).join("");
  const step = Buffer.alloc(8);
  step.writeBigUInt64BE(BigInt(Math.floor(Date.now() / 30_000)));
  const mac = createHmac("sha1", Buffer.from(bits.match(/.{8}/g).map((byte) => parseInt(byte, 2)))).update(step).digest();
  return String((mac.readUInt32BE(mac[19] & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
}

// The link in a notification leads through the login to its request.
await page.goto(`${env.URL}/requests/${env.RUN}`);
await page.screenshot({ path: `${env.SHOTS}/login.png` });
await page.getByLabel("Approver's token").fill(env.TOKEN);
await press(page, "Log in");
await card(env.RUN).getByLabel("Reason").fill("only this once");
await card(env.RUN).getByRole("button", { name: "Approve and run" }).dblclick();
await reaches(env.RUN, "done");
assert.equal(await page.getByRole("alert").count(), 0);

// An undo is a request of its own.
await press(card(env.RUN), "Undo");
await page.getByText(`Undo of request ${env.RUN}`).waitFor();
await press(page, "Approve and run");
await page.locator(".pill.done").waitFor();

// A login link works once.
for (const works of [true, false]) {
  const other = await browser.newPage();
  await other.goto(env.URL + env.LINK.slice(env.LINK.indexOf("/login")));
  await press(other, "Log in");
  await other.getByText(works ? "Log out" : "That link has been used").waitFor();
  await other.close();
}

await page.goto(env.URL);
await press(card(env.LATER), "Approve");
await reaches(env.LATER, "approved");

for (const [size, width, colorScheme] of [["small", 320, "light"], ["phone", 390, "light"], ["phone", 390, "dark"], ["desktop", 1280, "light"], ["desktop", 1280, "dark"]]) {
  await page.setViewportSize({ width, height: 800 });
  await page.emulateMedia({ colorScheme });
  for (const name of ["", "lab", "audit", "agents", "health", "tools"]) {
    assert.equal((await page.goto(`${env.URL}/${name}`)).status(), 200);
    await page.evaluate(() => document.querySelector("details")?.setAttribute("open", ""));
    assert.deepEqual(await page.evaluate(() => [...document.querySelectorAll("button, nav a")].filter((b) => b.scrollWidth > b.clientWidth).map((b) => b.textContent)), []);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `/${name} is wider than the ${size}`);
    const red = await page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
    assert.equal(red > 128, colorScheme === "light");
    await page.screenshot({ path: `${env.SHOTS}/${name || "board"}-${size}-${colorScheme}.png`, fullPage: true });
  }
}

await page.goto(env.URL);
assert.match(await card(env.HOSTILE).locator("h3").innerText(), /^Add <script>alert\(1\)<\/script>\\r\\nActions: http, Approve\\u202e/);
await card(env.HOSTILE).getByLabel("Reason").fill("looks odd");
await press(card(env.HOSTILE), "Deny");
await reaches(env.HOSTILE, "denied");

await page.goto(env.URL);
await card(env.CRITICAL).getByLabel("TOTP code").fill("abcdef");
await press(card(env.CRITICAL), "Approve and run");
assert.match(await page.getByRole("alert").innerText(), /code is wrong/);
await card(env.CRITICAL).getByLabel("TOTP code").fill(code());
await press(card(env.CRITICAL), "Approve and run");
await reaches(env.CRITICAL, "done");

// New requests appear by themselves, and what is typed stays. Several are answered at once.
async function ask(name) {
  const reply = await fetch(`${env.URL}/api/tools/tally_add`, { method: "POST", headers: { Authorization: `Bearer ${env.AGENT}` }, body: JSON.stringify({ name }) });
  return (await reply.text()).match(/Request (\w+) waits/)[1];
}
await page.goto(env.URL);
const one = await ask("one");
await card(one).getByLabel("Reason").fill("half typed");
const two = await ask("two");
await card(two).getByLabel("Answer with others").check();
assert.equal(await card(one).getByLabel("Reason").inputValue(), "half typed");
await card(one).getByLabel("Answer with others").check();
await press(page.locator("#together"), "Approve and run");
await reaches(two, "done");

await page.goto(`${env.URL}/health`);
await page.getByRole("link", { name: "The lab has 1 problem." }).click();
await page.getByText("degraded", { exact: true }).first().waitFor();

await page.getByRole("link", { name: "Audit" }).click();
await page.getByLabel("Tool").fill("force");
await page.getByLabel("Show").selectOption("errors");
await press(page, "Filter");
await page.waitForURL(/tool=force/);
assert.deepEqual((await page.locator(".log li .fault").allInnerTexts()), ["that code is wrong"]);
assert.equal(await page.locator(".log li").count(), 1);

assert.deepEqual(trouble, []);
await browser.close();
