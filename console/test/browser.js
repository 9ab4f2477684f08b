// A real Chromium on the cluster that .ci/console has started.
import assert from "node:assert/strict";
import { after, afterEach } from "node:test";
import { chromium } from "playwright-core";

const { CHROMIUM, WEIR_URL, WEIR_TOKEN } = process.env;
const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
let complaints = [];

after(() => browser.close());
afterEach(() => assert.deepEqual(complaints.splice(0), []));

/** A new browser profile. Errors fail the test, and Chromium reports violations of the policy as such. */
export async function open(address) {
  const context = await browser.newContext({ viewport: { width: 1366, height: 768 } });
  context.setDefaultTimeout(60_000);
  context.on("console", (message) => {
    if (message.type() === "error") complaints.push(`${message.text()} at ${message.location().url}`);
  });
  context.on("weberror", (error) => complaints.push(error.error().stack));
  const page = await context.newPage();
  await page.goto(new URL(address, WEIR_URL).href);
  return page;
}

export async function openAs(person, path = "") {
  const { token } = JSON.parse(await api("/tokens", person));
  return open(`/console/${path}#token=${token}`);
}

/** Chromium logs every request that fails, also those that a test provokes. */
export function excuse(pattern) {
  complaints = complaints.filter((complaint) => !pattern.test(complaint));
}

/** The answer's text. With a body it is a POST. */
export async function api(path, body) {
  const response = await fetch(`${WEIR_URL}/v1${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${WEIR_TOKEN}` },
    body: body && JSON.stringify(body),
  });
  const text = await response.text();
  assert.ok(response.ok, text);
  return text;
}

export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
export const see = (within, text) => within.getByText(text).first().waitFor();
export const go = (page, section) => page.getByLabel("Sections").getByRole("link", { name: section }).click();
export const shape = (page, id, mark = "") => page.locator(`.djs-element[data-element-id="${id}"]${mark}`);

/** Presses the open dialog's button and waits until that has worked. */
export async function confirm(page, name) {
  await press(page.getByRole("dialog"), name);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}
