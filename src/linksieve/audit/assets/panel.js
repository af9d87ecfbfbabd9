// The map's side panel: the top pages, a search's results, or all that is known of one page.

class Explorer {
  constructor(site) {
    this.site = site;
    this.panel = byId("panel");
    this.search = byId("map-search");
    this.picture = new Picture(site, (page) => (page ? this.choose(page) : this.browse()));
    this.search.addEventListener("input", () => this.browse());
    this.search.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && this.found.length) this.choose(this.found[0]);
    });
    this.browse();
  }

  /** A URL that opens in the panel. One that the crawl has no row for is only text. */
  link(page, withDot = false) {
    if (!page.state) return element("span", "page", page.name);
    const open = () => {
      this.choose(page);
      byId("map").scrollIntoView({ block: "nearest" });
    };
    return button("page", open, withDot && dot(page.state), page.name);
  }

  browse() {
    const query = this.search.value.trim();
    const matches = matcher(query);
    const { nodes, pages } = this.site;
    const isExact = (page) => page.name === query || page.url === query;
    const best = (a, b) => isExact(b) - isExact(a) || byRank(a, b);
    this.found = query ? pages.filter((page) => matches(pageWords(page))).sort(best) : nodes;
    this.picture.highlight(query ? this.found : null);
    const row = (page) => {
      const rank = element("span", "number muted", page.dot ? percent(page.rank) : "skipped");
      return [element("div", "ranked", this.link(page, true), rank)];
    };
    this.show(
      element("h3", "", query ? `${counted(this.found.length, "URL")} found` : "Most important pages"),
      element("p", "muted", "Choose a page, here or on the map, to see its links and how the crawl came to it."),
      element("h4", "ranked", element("span", "", "URL"), element("span", "", "PageRank")),
      list(this.found, row, 18),
    );
  }

  choose(page) {
    const sources = this.site.linksTo(page).sort(byRank);
    const targets = this.site.linksFrom(page).sort(byRank);
    const links = [
      ...sources.map((source) => [source, page, "accent"]),
      ...targets.map((target) => [page, target, "outgoing"]),
    ];
    this.picture.highlight([page, ...sources, ...targets], links, page);
    this.picture.reveal(page);

    const close = button("close", () => this.browse(), "×");
    close.setAttribute("aria-label", "Close");
    const facts = [
      STATES[page.state],
      page.status && `HTTP ${page.status}`,
      page.depth !== null && `depth ${page.depth}`,
      page.dot && `PageRank ${percent(page.rank)}`,
    ];
    const why = [page.reason && `${page.detail} (${page.reason})`, page.why].filter(Boolean).join("; ");
    const section = (heading, items, render = (each) => [this.link(each, true)]) =>
      items.length ? [element("h4", "", ...heading), list(items, render, 6)] : [];
    this.show(
      close,
      element("h3", "", page.title || page.name),
      element("p", "", outsideLink(page.url)),
      element("p", "", dot(page.state), facts.filter(Boolean).join(" · ")),
      element("h4", "", "Why"),
      element("p", "", why || "No rule refuses it."),
      ...section(["Findings"], page.findings, (each) => [dot(each.severity), `${each.heading}: ${each.detail}`]),
      ...section(["Path from the start"], this.pathTo(page, sources)),
      ...section([dot("incoming"), `Linked from ${number(page.linksIn)}`], sources),
      ...section([dot("outgoing"), `Links to ${number(page.linksOut)}`], targets),
    );
  }

  /** A skipped URL has no path of its own, so it takes that of the nearest page that links to it. */
  pathTo(page, sources) {
    if (page.depth === null) {
      const [nearest] = sources.filter((each) => each.depth !== null).sort((a, b) => a.depth - b.depth);
      return nearest ? [...this.pathTo(nearest), page] : [];
    }
    const path = new Set();
    for (let at = page; at && !path.has(at); at = this.site.pages[at.parent]) path.add(at);
    return path.size > 1 ? [...path].reverse() : [];
  }

  show(...children) {
    this.panel.replaceChildren(...children);
    this.panel.scrollTop = 0;
  }
}

/** The only place where a crawled URL becomes something that a browser would follow. */
function outsideLink(url) {
  if (!/^https?:\/\//.test(url)) return url;
  return Object.assign(element("a", "", url), { href: url, target: "_blank", rel: "noopener noreferrer" });
}
