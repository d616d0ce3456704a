// The official TypeScript client signs in by its own flow, while an approver consents in Chromium.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { launch } from "./browser.js";

const env = process.env;
const callback = createServer((_, reply) => reply.end("signed in")).listen(0, "127.0.0.1");
await new Promise((listening) => callback.on("listening", listening));
const redirectUrl = `http://127.0.0.1:${callback.address().port}/back`;
const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "My client", redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client, saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens, saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier, saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  redirectToAuthorization: (url) => void (kept.url = url),
};
const transport = () => new StreamableHTTPClientTransport(new URL(`${env.URL}/mcp?wait=25s`), { authProvider });

const first = transport();
await assert.rejects(new Client({ name: "oauth", version: "1" }).connect(first), UnauthorizedError);

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 390, height: 844 } });
page.setDefaultTimeout(120_000);
await page.goto(kept.url.href);
await page.getByLabel("Approver's token").fill(env.TOKEN);
await page.getByRole("button", { name: "Log in" }).click();
await page.getByLabel("add", { exact: true }).check();
await page.screenshot({ path: `${env.SHOTS}/oauth.png`, fullPage: true });
await page.getByRole("button", { name: "Allow" }).click();
await page.getByText("signed in").waitFor();
await first.finishAuth(new URL(page.url()).searchParams.get("code"));

const client = new Client({ name: "oauth", version: "1" });
await client.connect(transport());
assert.deepEqual((await client.listTools()).tools.map((tool) => tool.name), ["tally_ping", "lab_job"]);
await Promise.all([client.close(), browser.close()]);
callback.close();
