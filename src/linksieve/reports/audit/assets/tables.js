// The tables of findings, pages and skipped URLs.

function findingsTable(site) {
  const referrerWords = ({ page, text }) => urlWords(page) + fold(text);
  const referrer = ({ page, text }) => [pageLink(page), text && element("span", "quote", `“${text}”`)];
  const detail = ({ brief, related, relation }, listed) => {
    const item = (page) => [element("span", "muted", `${relation} `), pageLink(page)];
    return [brief, relation && list(related, item, listed)];
  };
  return new Table(site, byId("findings"), {
    rows: site.findings,
    noun: "finding",
    sortedBy: 0,
    columns: [
      { heading: "Kind", width: "16%", className: "lead", key: (f) => f.order, cell: (f) => [dot(f.severity), f.heading] },
      { heading: "URL", width: "25%", className: "lead", key: (f) => f.page.name, cell: (f) => [pageLink(f.page)] },
      { heading: "Detail", width: "26%", className: "lead", key: (f) => f.brief, cell: detail },
      {
        heading: "Found on",
        width: "33%",
        largestFirst: true,
        key: (f) => f.referrers.length,
        cell: (f, listed) => [f.referrers.length > 0 && list(f.referrers, referrer, listed)],
      },
    ],
    narrow(finding, matches) {
      const { kind, heading, severity, page, referrers, related, status } = finding;
      finding.words ??= [
        fold(`${kind} ${heading} ${severity} ${finding.detail} ${status >= 400 ? "failed" : ""}`),
        pageWords(page),
        referrers.map(referrerWords).join(""),
        related.map(urlWords).join(""),
      ].join("");
      const first = (items, words) => items.toSorted((a, b) => matches(words(b)) - matches(words(a)));
      return matches(finding.words) && { ...finding, referrers: first(referrers, referrerWords), related: first(related, urlWords) };
    },
    *records(findings) {
      yield ["kind", "severity", "url", "detail", "referrer", "anchor_text", "response_status", "related"];
      for (const { kind, severity, page, detail, referrers, status, related } of findings) {
        const others = related.map(({ url }) => url).join(" ");
        const sources = referrers.toSorted((a, b) => a.page.place - b.page.place); // a search reorders them
        for (const source of sources.length ? sources : [{}]) {
          yield [kind, severity, page.url, detail, source.page?.url, source.text, status, others];
        }
      }
    },
  });
}

/** Gives the function that narrows the table to one kind. */
function offerKinds(site, table) {
  const chips = new Map();
  for (const [kind, alike] of [["", site.findings], ...Map.groupBy(site.findings, (each) => each.kind)]) {
    const label = kind ? [dot(alike[0].severity), alike[0].heading] : ["All"];
    chips.set(kind, viewLink("stays", "findings", { kind }, ...label, element("b", "", number(alike.length))));
  }
  byId("kind-filter").append(...chips.values());
  const choose = (wanted, keepSearch) => {
    const kind = chips.has(wanted) ? wanted : "";
    for (const [name, chip] of chips) chip.setAttribute("aria-current", String(name === kind));
    byId("advice").textContent = kind && `${site.kinds[kind].why} ${site.kinds[kind].fix}`;
    if (!keepSearch) table.search.value = "";
    table.keeps = (each) => !kind || each.kind === kind;
    table.update();
  };
  choose("");
  return choose;
}

function pagesTable(site) {
  const figure = (heading, field, format = number) => ({
    heading,
    width: "10%",
    className: "number",
    largestFirst: true,
    key: (page) => page[field] ?? -1,
    cell: (page) => [page[field] === null ? "–" : format(page[field])],
  });
  return new Table(site, byId("pages"), {
    rows: site.nodes,
    noun: "URL",
    sortedBy: 6,
    columns: [
      { heading: "URL", width: "26%", className: "lead", key: (page) => page.name, cell: (page) => [pageLink(page, true)] },
      { heading: "Title", width: "24%", className: "lead", key: (page) => page.title ?? "", cell: (page) => [page.title] },
      figure("Status", "status"),
      figure("Depth", "depth"),
      figure("Links in", "linksIn"),
      figure("Links out", "linksOut"),
      figure("PageRank", "rank", percent),
    ],
    narrow: (page, matches) => matches(`${pageWords(page)}${responseOf(page).toLowerCase()}`) && page,
    *records(pages) {
      yield ["url", "title", "state", "response_status", "depth", "in_links", "out_links", "pagerank"];
      for (const p of pages) yield [p.url, p.title, p.state, p.status, p.depth, p.linksIn, p.linksOut, p.rank];
    },
  });
}

function skipsTable(site) {
  const skipped = site.pages.filter((page) => page.state === "skipped");
  const groups = [...Map.groupBy(skipped, (page) => `${page.reason} ${page.detail}`).values()];
  const size = ({ pages }) => pages.length;
  return new Table(site, byId("skips"), {
    rows: groups.map((pages) => ({ reason: pages[0].reason, rule: pages[0].detail ?? "", pages })),
    noun: "rule",
    sortedBy: 2,
    listed: 1,
    columns: [
      { heading: "Reason", width: "12%", key: ({ reason }) => reason, cell: ({ reason }) => [reason] },
      { heading: "Rule", width: "34%", key: ({ rule }) => rule, cell: ({ rule }) => [rule] },
      { heading: "Count", width: "10%", className: "number", largestFirst: true, key: size, cell: (row) => [number(size(row))] },
      {
        heading: "URLs",
        width: "44%",
        key: ({ pages }) => pages[0].name,
        cell: ({ pages }, listed) => [list(pages, (page) => [pageLink(page)], listed)],
      },
    ],
    narrow(row, matches) {
      const words = fold(`${row.reason} ${row.rule}`);
      const pages = row.pages.filter((page) => matches(words + urlWords(page)));
      return pages.length > 0 && { ...row, pages };
    },
    *records(rows) {
      yield ["url", "reason", "detail", "referrer"];
      for (const [page, sources] of site.linksTo(rows.flatMap(({ pages }) => pages))) {
        for (const source of sources.length ? sources : [{}]) yield [page.url, page.reason, page.detail, source.url];
      }
    },
  });
}
