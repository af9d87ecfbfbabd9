// The map's side panel: the top pages, a search's results, or all that is known of one page.

class Explorer {
  /** `open` is called with the page that the reader picks, or with none. */
  constructor(site, open) {
    this.site = site;
    this.panel = byId("panel");
    this.search = byId("map-search");
    this.picture = new Picture(site, open);
    this.search.addEventListener("input", () => (this.chosen ? open() : this.browse()));
    this.search.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && this.found.length) open(this.found[0]);
    });
    this.browse();
  }

  choose(url) {
    this.chosen = this.site.byUrl.get(url);
    if (this.chosen) this.describe(this.chosen);
    else this.browse();
  }

  browse() {
    const query = this.search.value.trim();
    const matches = matcher(this.site, query);
    const { fetched, pages } = this.site;
    const best = (a, b) => (b.name === query) - (a.name === query) || byRank(a, b);
    this.found = query ? pages.filter((page) => matches(pageWords(page))).sort(best) : fetched;
    this.picture.highlight(query ? this.found : null);
    const row = (page) => {
      const rank = element("span", "number muted", page.dot ? percent(page.rank) : "skipped");
      return [element("div", "ranked", pageLink(page, true), rank)];
    };
    this.show(
      element("h3", "", query ? `${counted(this.found.length, "URL")} found` : "Most important pages"),
      element("p", "muted", "Choose a page, here or on the map, to see its links and how the crawl came to it."),
      element("h4", "ranked", element("span", "", "URL"), element("span", "", "PageRank")),
      list(this.found, row, 18),
    );
  }

  describe(page) {
    const sources = this.site.linksTo([page]).get(page).sort(byRank);
    const targets = this.site.linksFrom(page).sort(byRank);
    const links = [
      ...sources.map((source) => [source, page, "accent"]),
      ...targets.map((target) => [page, target, "outgoing"]),
    ];
    this.picture.highlight([page, ...sources, ...targets], links, page);
    this.picture.reveal(page);

    const close = viewLink("close stays", "map", {}, "×");
    close.setAttribute("aria-label", "Close");
    const facts = [
      STATES[page.state],
      page.status && `HTTP ${page.status}`,
      page.depth !== null && `depth ${page.depth}`,
      page.dot && `PageRank ${percent(page.rank)}`,
    ];
    const why = [page.reason && `${page.detail} (${page.reason})`, page.why].filter(Boolean).join("; ");
    const section = (heading, items, render = (each) => [pageLink(each, true)]) =>
      items.length ? [element("h4", "", ...heading), list(items, render, 6)] : [];
    const faultyLink = (each) => [dot(each.severity), pageLink(each.page), element("span", "quote", each.brief)];
    this.show(
      close,
      element("h3", "", page.title || page.name),
      element("p", "", outsideLink(page)),
      element("p", "", dot(page.state), facts.filter(Boolean).join(" · ")),
      element("h4", "", "Why"),
      element("p", "", why || "No rule refuses it."),
      ...section(["Findings"], page.findings, (each) => [dot(each.severity), `${each.heading}: ${each.brief}`]),
      ...section(["Faulty links on this page"], page.faultyLinks, faultyLink),
      ...section(["Path from the start"], this.pathTo(page)),
      ...section([dot("incoming"), `Linked from ${number(page.linksIn)}`], sources),
      ...section([dot("outgoing"), `Links to ${number(page.linksOut)}`], targets),
    );
  }

  pathTo(page) {
    if (page.depth === null && page.parent === null) return [];
    const path = new Set();
    for (let at = page; at && !path.has(at); at = this.site.pages[at.parent]) path.add(at);
    return [...path].reverse();
  }

  show(...children) {
    const hadFocus = this.panel.contains(document.activeElement);
    this.panel.replaceChildren(...children);
    this.panel.scrollTop = 0;
    if (hadFocus) focusOn(this.panel);
  }
}
