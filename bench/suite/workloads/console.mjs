// Takes {name: [path, selector]}, and prints for each page the milliseconds from loading it until that is shown.
import { chromium } from "../../../console/node_modules/playwright-core/index.mjs";

const LOADS = 3;
const { CHROMIUM, WEIR_URL, WEIR_TOKEN } = process.env;
const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage();
const times = {};
for (const [name, [path, selector]] of Object.entries(JSON.parse(process.argv[2]))) {
  times[name] = [];
  while (times[name].length < LOADS) {
    await page.goto("about:blank");
    await page.goto(`${WEIR_URL}/console/${path}#token=${WEIR_TOKEN}`, { waitUntil: "commit" });
    const shown = await page.waitForFunction((wanted) => document.querySelector(wanted) && performance.now(), selector);
    times[name].push(await shown.jsonValue());
  }
}
await browser.close();
console.log(JSON.stringify(times));
