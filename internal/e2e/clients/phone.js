// A phone logs in by a link, and approves the request that a notification leads to.
// Usage: node phone.js LOGIN_LINK REQUEST_LINK
import assert from "node:assert/strict";
import { launch } from "./browser.js";

const [login, request] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 390, height: 844 }, ignoreHTTPSErrors: true });
page.setDefaultTimeout(120_000);
await page.goto(login);
await page.getByRole("button", { name: "Log in" }).click();
await page.getByText("Log out").waitFor();
assert.ok((await page.context().cookies())[0].secure);
await page.goto(request);
await page.getByRole("button", { name: "Approve and run" }).click();
await page.locator(".pill.done").waitFor();
await browser.close();
