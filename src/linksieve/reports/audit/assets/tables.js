// The tables of pages and skipped URLs.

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
    tally: (rows) => counted(rows.length, "URL"),
    isAbout: (page, address) => page === address,
    narrow: (page, search) => (search.matches(`${pageWords(page)}${responseOf(page).toLowerCase()}`) ? [page] : []),
    *records(pages) {
      yield ["url", "title", "state", "response_status", "depth", "in_links", "out_links", "pagerank", "encoded_url"];
      for (const p of pages) yield [p.readable, p.title, p.state, p.status, p.depth, p.linksIn, p.linksOut, p.rank, p.url];
    },
  });
}

function skipsTable(site) {
  const skipped = site.pages.filter((page) => page.state === "skipped");
  const groups = [...Map.groupBy(skipped, (page) => `${page.reason} ${page.detail}`).values()];
  const size = ({ pages }) => pages.length;
  return new Table(site, byId("skips"), {
    rows: groups.map((pages) => ({ reason: pages[0].reason, rule: pages[0].detail ?? "", pages })),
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
    tally: (rows) => `${counted(rows.reduce((sum, row) => sum + size(row), 0), "URL")} under ${counted(rows.length, "rule")}`,
    isAbout: ({ pages }, address) => pages[0] === address,
    narrow(row, search) {
      const words = fold(`${row.reason} ${row.rule}`);
      const pages = row.pages.filter((page) => search.matches(words + urlWords(page)));
      return pages.length ? [{ ...row, pages: firstThose(pages, (page) => page === search.named) }] : [];
    },
    *records(rows) {
      yield ["url", "reason", "detail", "referrer", "encoded_url"];
      for (const [page, sources] of site.linksTo(rows.flatMap(({ pages }) => pages))) {
        for (const source of sources.length ? sources : [{}]) {
          yield [page.readable, page.reason, page.detail, source.readable, page.url];
        }
      }
    },
  });
}
