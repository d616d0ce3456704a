import { chromium } from "playwright-core";

// A Chromium that reaches nothing but loopback.
export const launch = () => chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"],
});
