// Filling the page: the overview, the tables and the theme.

const BARS_SHOWN = 6;
const DEEPEST_COLUMN = 8;

function showOverview(site, chooseKind) {
  const fetched = site.nodes.filter((page) => page.state === "fetched");
  const when = site.crawledAt && new Date(site.crawledAt * 1000).toLocaleDateString("en-GB", { dateStyle: "long" });
  byId("subtitle").textContent = [site.title, when && `Crawled on ${when}`].filter(Boolean).join(" · ");
  byId("partial").hidden = !site.partial.length;
  byId("partial").append(...site.partial.map((gap) => element("p", "", gap)));
  byId("notes").append(...site.notes.map((note) => element("p", "", note)));

  const tile = (count, noun, tone = "") => {
    const label = element("span", "muted", count === 1 ? noun : `${noun}s`);
    return element("div", `card ${count ? tone : ""}`, element("strong", "", number(count)), label);
  };
  const ofSeverity = (severity) => site.findings.filter((each) => each.severity === severity).length;
  byId("tiles").append(
    tile(fetched.length, "Page"),
    tile(site.nodes.reduce((sum, page) => sum + page.linksOut, 0), "Link"),
    tile(site.pages.length - site.nodes.length, "Skipped URL"),
    tile(ofSeverity("error"), "Error", "error"),
    tile(ofSeverity("warning"), "Warning", "warning"),
    tile(ofSeverity("notice"), "Notice"),
  );

  const kinds = [...groupBy(site.findings, (each) => each.kind)].slice(0, BARS_SHOWN);
  const kindBars = kinds.map(([kind, alike]) => {
    return [button("", () => chooseKind(kind), alike[0].heading), alike.length, alike[0].severity];
  });
  drawBars(byId("kind-chart"), kindBars, "Nothing was found.");

  const code = ([, [page]]) => page.status ?? 1000;
  const answers = [...groupBy(site.nodes, responseOf)].sort((a, b) => code(a) - code(b) || b[1].length - a[1].length);
  const statusBars = answers.map(([label, alike]) => [element("span", "", label), alike.length, alike[0].state]);
  drawBars(byId("status-chart"), statusBars, "Nothing was requested.");
  drawDepths(fetched);
}

function responseOf({ state, status }) {
  if (state === "queued") return "Not requested";
  if (!status) return "No answer";
  const words = { fetched: "page", not_html: "file", redirect: "redirect", failed: "failed" };
  return `${status} ${status === 404 ? "not found" : words[state]}`;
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
  const groups = groupBy(pages, ({ depth }) => (depth === null ? Infinity : Math.min(depth, DEEPEST_COLUMN)));
  const most = Math.max(...[...groups.values()].map((alike) => alike.length));
  for (const [depth, { length }] of [...groups].sort(([a], [b]) => a - b)) {
    const bar = element("i", depth === Infinity ? "queued" : "fetched");
    bar.style.height = `${(100 * length) / most}px`;
    const label = depth === Infinity ? "none" : depth === DEEPEST_COLUMN ? `${depth}+` : String(depth);
    const count = length.toLocaleString("en", { notation: "compact" });
    const column = element("div", "", element("b", "", count), bar, element("span", "muted", label));
    column.title = counted(length, "page");
    byId("depth-chart").append(column);
  }
}

/** Gives the function that narrows the table to one kind. */
function showFindings(site, explorer) {
  const referrer = ({ page, text }) => [explorer.link(page), text && element("span", "quote", `“${text}”`)];
  const related = ({ kind, related }) => {
    const sign = kind.startsWith("duplicate-") ? "= " : "→ ";
    const isTold = !/^(duplicate|redirect)-/.test(kind); // the detail has named them
    return !isTold && list(related, (page) => [element("span", "muted", sign), explorer.link(page)], 2);
  };
  const table = new Table(byId("findings"), {
    rows: site.findings,
    noun: "finding",
    sortedBy: 0,
    words: (each) => {
      const referrers = each.referrers.map(({ page, text }) => `${page.name} ${text}`).join(" ");
      const others = each.related.map((page) => page.name).join(" ");
      return `${each.kind} ${each.heading} ${each.severity} ${pageWords(each.page)} ${each.detail} ${referrers} ${others}`;
    },
    columns: [
      { heading: "Kind", width: "16%", key: (f) => f.order, cell: (f) => [dot(f.severity), f.heading] },
      { heading: "URL", width: "25%", key: (f) => f.page.name, cell: (f) => [explorer.link(f.page)] },
      { heading: "Detail", width: "23%", key: (f) => f.detail, cell: (f) => [f.detail, related(f)] },
      { heading: "Linked from", width: "36%", key: (f) => -f.referrers.length, cell: (f) => [list(f.referrers, referrer, 2)] },
    ],
  });

  const chips = new Map();
  const choose = (kind) => {
    for (const [name, chip] of chips) chip.setAttribute("aria-pressed", String(name === kind));
    byId("advice").textContent = site.kinds[kind]?.advice ?? "Choose a kind to see what to do about it.";
    table.filter((each) => !kind || each.kind === kind);
  };
  for (const [kind, alike] of [["", site.findings], ...groupBy(site.findings, (each) => each.kind)]) {
    const label = kind ? [dot(alike[0].severity), alike[0].heading] : ["All"];
    chips.set(kind, button("", () => choose(kind), ...label, element("b", "", number(alike.length))));
  }
  byId("kind-filter").append(...chips.values());
  byId("advice").hidden = !site.findings.length;
  choose("");
  return (kind) => {
    choose(kind);
    byId("findings").scrollIntoView();
  };
}

function showPages(site, explorer) {
  const figure = (heading, field, format = number) => ({
    heading,
    width: "9%",
    isNumber: true,
    key: (page) => page[field] ?? -1,
    cell: (page) => [page[field] === null ? "–" : format(page[field])],
  });
  new Table(byId("pages"), {
    rows: site.nodes,
    noun: "URL",
    sortedBy: 6,
    words: (page) => `${pageWords(page)} ${responseOf(page)}`,
    columns: [
      { heading: "URL", width: "28%", key: (page) => page.name, cell: (page) => [explorer.link(page, true)] },
      { heading: "Title", width: "27%", key: (page) => page.title ?? "", cell: (page) => [page.title] },
      figure("Status", "status"),
      figure("Depth", "depth"),
      figure("Links in", "linksIn"),
      figure("Links out", "linksOut"),
      figure("PageRank", "rank", percent),
    ],
  });
}

function showSkips(site, explorer) {
  const skipped = site.pages.filter((page) => page.state === "skipped");
  new Table(byId("skips"), {
    rows: [...groupBy(skipped, (page) => `${page.reason} ${page.detail}`).values()],
    noun: "rule",
    sortedBy: 2,
    words: (alike) => `${alike[0].reason} ${alike[0].detail} ${alike.map(pageWords).join(" ")}`,
    columns: [
      { heading: "Reason", width: "12%", key: ([page]) => page.reason, cell: ([page]) => [page.reason] },
      { heading: "Rule", width: "36%", key: ([page]) => page.detail, cell: ([page]) => [page.detail] },
      { heading: "URLs", width: "8%", isNumber: true, key: (alike) => alike.length, cell: (alike) => [number(alike.length)] },
      { heading: "Such as", width: "44%", key: ([page]) => page.name, cell: (alike) => [list(alike, (page) => [explorer.link(page)], 1)] },
    ],
  });
}

function showLegend(site) {
  const present = new Set(site.nodes.map((page) => page.state));
  const states = Object.entries(STATES).filter(([state]) => present.has(state));
  byId("legend").append(
    ...states.map(([state, label]) => element("span", "", dot(state), label)),
    element("span", "", "Size is PageRank. Circles are directories. Scroll to zoom, drag to move."),
  );
}

/** The theme follows the system until the reader chooses. */
function offerThemes(picture) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const isDark = () => (dataset.theme ? dataset.theme === "dark" : system.matches);
  const update = () => {
    byId("theme").textContent = isDark() ? "Light" : "Dark";
    picture.readColours();
  };
  byId("theme").addEventListener("click", () => {
    dataset.theme = isDark() ? "light" : "dark";
    update();
  });
  system.addEventListener("change", update);
  update();
}

loadSite()
  .then((site) => {
    byId("main").hidden = byId("nav").hidden = false;
    const explorer = new Explorer(site);
    showOverview(site, showFindings(site, explorer));
    showPages(site, explorer);
    showSkips(site, explorer);
    showLegend(site);
    offerThemes(explorer.picture);
  })
  .catch((error) => {
    byId("failure").hidden = false;
    byId("failure").textContent = `This report cannot be shown: the file is damaged, or the browser is too old (${error}).`;
    throw error;
  });
