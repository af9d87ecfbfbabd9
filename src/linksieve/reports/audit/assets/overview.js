// The top of the report: what the crawl missed, the totals, what to fix first, and two charts.

const KINDS_AT_FIRST = 5;
const DEEPEST_COLUMN = 8;
const FAILURES = { 401: "Needs a login", 403: "Forbidden", 404: "Not found", 410: "Gone", 429: "Too many requests" };

function showOverview(site) {
  const when = site.crawledAt && new Date(site.crawledAt * 1000).toLocaleDateString("en-GB", { dateStyle: "long" });
  byId("subtitle").textContent = [site.title, when && `Crawled on ${when}`].filter(Boolean).join(" · ");
  for (const name of ["partial", "notes"]) {
    byId(name).hidden = !site[name].length;
    byId(name).append(...site[name].map((sentence) => element("p", "", sentence)));
  }
  showTotals(site);
  showPriorities(site);

  const code = ([, [page]]) => page.status ?? 1000;
  const answers = [...Map.groupBy(site.nodes, responseOf)].sort((a, b) => code(a) - code(b) || b[1].length - a[1].length);
  const bars = answers.map(([label, alike]) => [element("span", "", label), alike.length, alike[0].state]);
  drawBars(byId("status-chart"), bars, "Nothing was requested.");
  drawDepths(site.fetched);
}

function showTotals(site) {
  const tile = (count, noun, tone = "") => {
    const label = element("span", "muted", count === 1 ? noun : `${noun}s`);
    return element("div", `card ${count ? tone : ""}`, element("strong", "", number(count)), label);
  };
  const ofSeverity = (severity) => site.findings.filter((each) => each.severity === severity).length;
  byId("tiles").append(
    tile(ofSeverity("error"), "Error", "error"),
    tile(ofSeverity("warning"), "Warning", "warning"),
    tile(ofSeverity("notice"), "Notice"),
    tile(site.fetched.length, "Page"),
    tile(site.nodes.reduce((sum, page) => sum + page.linksOut, 0), "Link"),
    tile(site.pages.length - site.nodes.length, "Skipped URL"),
  );
}

/** In the order of the findings. The screen has room for a few kinds, and paper for all. */
function showPriorities(site) {
  const items = [...Map.groupBy(site.findings, (each) => each.kind)].map(([kind, alike], place) => {
    const [{ severity, heading, why, fix }] = alike;
    const title = viewLink("", "findings", { kind }, dot(severity), heading);
    const size = element("span", "muted", `${counted(alike.length, severity)}${reachOf(alike)}`);
    const text = element("p", "", element("span", "muted", why), ` ${fix}`);
    return element("li", place >= KINDS_AT_FIRST && "on-paper", element("div", "ranked", title, size), text);
  });
  const more = items.length - KINDS_AT_FIRST;
  const verdict = !site.fetched.length
    ? "No page was read, so nothing can be said of this site."
    : `No fault was found in the ${counted(site.fetched.length, "page")} read.`;
  byId("priorities").append(items.length ? element("ol", "", ...items) : element("p", "", verdict));
  if (more > 0) byId("priorities").append(viewLink("on-screen", "findings", {}, `and ${counted(more, "more kind")} of fault`));
}

/** How many pages have these faults, or have the links that are at fault. */
function reachOf(findings) {
  const pagesOf = ({ page, referrers, related, relation }) => {
    const sources = referrers.map((each) => each.page).filter(({ state }) => state === "fetched");
    return sources.length ? sources : [page, ...(relation === "=" ? related : [])];
  };
  const { size } = new Set(findings.flatMap(pagesOf).filter(({ state }) => state === "fetched"));
  return size ? ` on ${counted(size, "page")}` : "";
}

function responseOf({ state, status }) {
  if (state === "queued") return "Not visited";
  if (!status) return "No answer";
  const words = { fetched: "Working page", not_html: "Other file", redirect: "Redirect", failed: "Failed" };
  return `${FAILURES[status] ?? (status >= 500 && status < 600 ? "Server error" : words[state])} (${status})`;
}

function drawBars(chart, bars, ifEmpty) {
  const most = Math.max(...bars.map(([, count]) => count));
  for (const [label, count, tone] of bars) {
    const bar = element("i", tone);
    bar.style.width = `${(100 * count) / most}%`;
    chart.append(label, bar, element("b", "", number(count)));
  }
  if (!bars.length) chart.append(element("span", "muted", ifEmpty));
}

function drawDepths(pages) {
  const groups = Map.groupBy(pages, ({ depth }) => (depth === null ? Infinity : Math.min(depth, DEEPEST_COLUMN)));
  const most = Math.max(...[...groups.values()].map((alike) => alike.length));
  for (const [depth, { length }] of [...groups].sort(([a], [b]) => a - b)) {
    const bar = element("i", depth === Infinity ? "queued" : "fetched");
    bar.style.height = `${(100 * length) / most}px`;
    const label = depth === Infinity ? "no link" : depth === DEEPEST_COLUMN ? `${depth}+` : String(depth);
    const count = length.toLocaleString("en", { notation: "compact" });
    const column = element("div", "", element("b", "", count), bar, element("span", "muted", label));
    column.title = counted(length, "page");
    byId("depth-chart").append(column);
  }
}
