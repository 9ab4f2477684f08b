// One story on a new cluster: each test goes on where the one before has stopped.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { api, confirm, excuse, go, open, openAs, press, see, shape } from "./browser.js";

const MODEL = readFileSync(new URL("purchase.bpmn", import.meta.url), "utf8");
const MARKUP = "<img src=x>";
const AMOUNT = "9007199254740993";
const LINES = '{"z":1.10,"2":123456789012345678901234567890,"__proto__":["a\\"]",{}]}';
/** A page may be reading a task at the moment at which it is closed. */
const TASK_GONE = /404.*v1\/(tasks|instances)\//;

const page = await open(process.env.CONSOLE_LINK);
const upload = (text) =>
  page
    .locator("[type=file]")
    .setInputFiles({ name: "purchase.bpmn", mimeType: "text/xml", buffer: Buffer.from(text) });
const stored = () => api("/instances/1");
const showOrder = () => page.goto(new URL("/console/instances/1", page.url()).href);

async function approve(page) {
  await page.getByRole("link", { name: `Review ${MARKUP}` }).click();
  await press(page, "Approve");
  await page.getByRole("button", { name: "Approve" }).waitFor({ state: "detached" });
}

test("the link that `weir up` prints signs in, and leaves no token in the address", async () => {
  await see(page, "Nothing is deployed yet");
  assert.equal(page.url(), `${process.env.WEIR_URL}/console/processes`);
});

test("a fault is shown at its line, and the mended model deploys and is laid out", async () => {
  await page.getByRole("link", { name: "Deploy a model" }).click();
  await upload(MODEL.replace('targetRef="done"', 'targetRef="nowhere"'));
  await see(page, "Nothing was deployed");
  await see(page.locator("mark"), 'targetRef="nowhere"');
  excuse(/422.*deployments/);

  await upload(MODEL);
  await page.getByRole("link", { name: `Purchase ${MARKUP}` }).click();
  await shape(page, "toDone").waitFor({ state: "attached" });
  await page.locator(".bjs-powered-by").click({ trial: true });
});

test("an order starts, and shows its path, its position and its node", async () => {
  await press(page, "Start an instance");
  await page.getByLabel("Business key").fill(`PO-1 ${MARKUP}`);
  for (const [name, value] of [
    ["amount", AMOUNT],
    ["lines", LINES],
    [MARKUP, MARKUP],
  ]) {
    await page.getByLabel("Name").last().fill(name);
    await page.getByLabel("Value").last().fill(value);
    await press(page, "Set a variable");
  }
  await confirm(page, "Start");
  await shape(page, "review", ".current").waitFor();
  await shape(page, "toReview", ".taken").waitFor({ state: "attached" });
  await see(page.locator(".djs-shape.taken"), "Check");
  await see(page.getByLabel("Timeline"), /worker-\d/);
  await see(page.getByLabel("Variables"), MARKUP);
  assert.equal(await page.locator("img").count(), 0);
});

test("an edit keeps the digits and the order of all that it leaves alone", async () => {
  await press(page, "Edit lines");
  const value = page.getByLabel("Value");
  await value.fill((await value.inputValue()).replace("1.10", "2.500"));
  await confirm(page, "Save");
  assert.ok((await stored()).includes(LINES.replace("1.10", "2.500")), await stored());
});

test("a task user sees only an inbox, claims the task and approves it in its form", async () => {
  const manager = await openAs({ user: "manager", role: "task-user", groups: ["managers"] });
  await manager.getByRole("link", { name: "My groups" }).click();
  assert.deepEqual(await manager.getByLabel("Sections").getByRole("link").allTextContents(), [
    "Inbox",
    "API",
  ]);
  await manager.getByRole("link", { name: `Review ${MARKUP}` }).click();
  await press(manager, "Claim");
  await see(manager, "Release");

  const budget = manager.getByLabel(`Budget ${MARKUP}`);
  assert.equal(await budget.inputValue(), AMOUNT);
  await budget.fill("9");
  await press(manager, "Approve");
  await see(manager, "expected at least 10");
  await budget.fill(`${AMOUNT}1`);
  await manager.getByLabel("Urgency").selectOption("High");
  await manager.getByLabel("Comment").fill(`Fine ${MARKUP}`);
  await press(manager, "Approve");
  await see(manager, "Nothing to do");
  assert.match(await stored(), new RegExp(`"approved":true,"budget":${AMOUNT}1,.*"urgency":"high"`));
  assert.match(await stored(), /"due":"2030-01-31",.*"limit":5/);
  await manager.close();
  excuse(TASK_GONE);
});

test("a click on a target previews the rollback and makes it", async () => {
  await shape(page, "pay", ".current").waitFor();
  assert.equal(await shape(page, "no", ".taken").count(), 0);
  await shape(page, "review", ".clickable").click();
  await shape(page, "pay", ".cancels").waitFor();
  assert.equal(await page.locator(".preview").textContent(), `CancelsPayOpensReview ${MARKUP}`);
  await press(page, "Roll back");
  await shape(page, "review", ".current").waitFor();
  await see(page.getByLabel("Timeline"), "rollback by admin");
  await see(page.getByLabel("Timeline"), `Fine ${MARKUP}`);
});

test("an approval is withdrawn and given again, and the next person sends it back", async () => {
  await go(page, "Inbox");
  await approve(page);
  await page.getByRole("link", { name: "Done by me" }).click();
  await press(page, "Withdraw");
  await confirm(page, "Withdraw");
  await page.getByRole("link", { name: "All open" }).click();
  await approve(page);
  const clerk = await openAs({ user: "clerk", role: "task-user" });
  await clerk.getByRole("link", { name: "Pay" }).click();
  await press(clerk, "Send back…");
  await see(clerk.locator(".preview"), `Review ${MARKUP}`);
  await confirm(clerk, "Send back");
  await see(clerk, "Nothing to do");
  assert.deepEqual(JSON.parse(await stored()).active, ["review"]);
  await clerk.close();
  excuse(TASK_GONE);
});

test("a jump leads to an incident, which is mended and retried", async () => {
  await showOrder();
  await press(page, "Jump…");
  await shape(page, "ship", ".target").locator(".djs-outline").waitFor();
  await shape(page, "ship").click();
  await shape(page, "review", ".cancels").waitFor();
  await press(page, "Jump");
  await see(page, "Incident at Ship");
  await press(page, "Add");
  await page.getByLabel("Name").fill("carrier");
  await page.getByLabel("Value").fill("by post");
  await confirm(page, "Save");
  await press(page, "Retry");
  await see(page, "No node serves mailer");
  await go(page, "Jobs");
  await see(page, "no node serves it");
});

test("incidents are counted on the diagram, and retried in bulk over all pages", async () => {
  const { items } = JSON.parse(await api("/instances/batch", { items: Array(60).fill({ key: "purchase" }) }));
  for (const { id } of items) await api(`/instances/${id}/jump`, { to: "ship" });
  await go(page, "Processes");
  await page.getByRole("link", { name: "Purchase" }).click();
  await page.getByTitle("60 with an incident").waitFor();
  await page.getByRole("link", { name: "Durations" }).click();
  await shape(page, "review", ".hot").waitFor();

  const open = async () => JSON.parse(await api("/incidents")).items.map((incident) => incident.id);
  const before = await open();
  await go(page, "Incidents");
  await press(page, "Retry all");
  await confirm(page, "Retry");
  await see(page, "Retried 60 incidents");
  assert.deepEqual(
    (await open()).filter((id) => before.includes(id)),
    [],
  );
});

test("the keyboard finds an instance, and Back returns to the search", async () => {
  await page.keyboard.press("/");
  await page.keyboard.type("po-1\n");
  await page.getByRole("link", { name: "PO-1" }).waitFor();
  await page.getByRole("heading", { name: "Instances" }).click();
  await page.keyboard.type("j\n");
  await page.getByRole("heading", { name: "PO-1" }).waitFor();
  await page.goBack();
  assert.equal(await page.getByLabel("business key").inputValue(), "po-1");
});

test("a file's own drawing is used, in UTF-16 too, and with a subprocess as Activiti draws it", async () => {
  const example = readFileSync(
    new URL("../../examples/cloud-order/cloud-order.bpmn", import.meta.url),
    "utf8",
  );
  const text = example.replaceAll(' isExpanded="true"', "").replace("UTF-8", "UTF-16");
  await go(page, "Processes");
  await page.getByRole("link", { name: "Deploy a model" }).click();
  await upload(Buffer.from(`\ufeff${text}`, "utf16le"));
  await page.getByRole("link", { name: "Cloud order" }).click();
  await shape(page, "createServer").waitFor();
  const [, x, y] = /bpmnElement="createServer">\s*<dc:Bounds x="(\d+)" y="(\d+)"/.exec(example);
  assert.match(await shape(page, "createServer").getAttribute("transform"), new RegExp(`${x}[ ,]+${y}`));
});

test("a node is drained, and the strategy is changed", async () => {
  await go(page, "Cluster");
  const row = page.getByRole("row", { name: "worker-1" });
  await press(row, "Drain");
  await confirm(page, "Drain");
  await see(row, "drained");
  await press(page, "Change balancing");
  await page.getByLabel("least-connections").check();
  await confirm(page, "Apply");
  await see(page, "Strategy: least-connections");
  assert.equal(JSON.parse(await api("/nodes")).items[0].state, "drained");
  await page.locator('.chart .line[d*="L"]').first().waitFor({ state: "attached" });
});

test("each role opens every page of its menu without an error", async () => {
  const everyday = ["Processes", "Instances", "Incidents", "Jobs", "Inbox", "API"];
  const menus = { operator: everyday, producer: everyday, "read-only": everyday, worker: ["Jobs", "API"] };
  for (const [role, menu] of Object.entries(menus)) {
    const other = await openAs({ user: role, role }, "cluster");
    await see(other, "Cluster is not open to your token");
    assert.equal(await other.getByLabel("Sections").getByRole("link").count(), menu.length);
    for (const section of menu) {
      await go(other, section);
      await other.getByRole("heading", { name: section, level: 1 }).waitFor();
      await other.getByLabel("Loading").waitFor({ state: "detached" });
    }
    await other.close();
  }
});

test("an outage is announced and ridden out", async () => {
  await page.route("**/v1/**", (route) => route.abort());
  await see(page, "can't be reached");
  await page.unroute("**/v1/**");
  await page.getByText("can't be reached").waitFor({ state: "detached" });
  excuse(/ERR_FAILED/);
});

test("a new tab shares the session, and a wrong token is told so", async () => {
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  await press(tab, "Sign out");
  await see(page, "Sign in to Weir");
  await tab.getByLabel("Token").fill("guess");
  await press(tab, "Sign in");
  await tab.getByRole("alert").waitFor();
  excuse(/status of 401/);
  await tab.getByLabel("Token").fill(` ${process.env.WEIR_TOKEN} `);
  await press(tab, "Sign in");
  await tab.getByRole("heading", { name: "Cluster" }).waitFor();
});
