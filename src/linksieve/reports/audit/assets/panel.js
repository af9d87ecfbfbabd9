// The map's side panel: the top pages, a search's results, or all that is known of one URL.

class Explorer {
  /** `open` is called with the page that the reader picks, or with none. */
  constructor(site, open) {
    this.site = site;
    this.panel = byId("panel");
    this.input = byId("map-search");
    this.picture = new Picture(site, open);
    this.input.addEventListener("input", () => (this.chosen ? open() : this.browse()));
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      const search = new Search(site, this.input.value);
      // For a URL that the crawl never met, no other page's panel opens.
      const best = search.named ?? (!site.lookup.isAddress(search.text) && this.matching(search)[0]);
      if (best) open(best);
    });
    this.browse();
  }

  /** An address that was passed on may spell its URL in any way. */
  choose(choice, keepSearch) {
    const { lookup, addresses } = this.site;
    const url = choice.get("url");
    this.chosen = url && (addresses.find((each) => each.url === url)?.whole ?? lookup.find(url));
    if (this.chosen) return this.describe(this.chosen);
    if (!keepSearch) this.input.value = url ?? choice.get("search") ?? "";
    this.browse();
  }

  /** The URL that a search names comes first, and then those that are spelled nearly like it. */
  matching(search) {
    const { fetched, addresses, lookup } = this.site;
    if (!search.text) return fetched;
    const others = addresses.filter((page) => page.whole === page && search.matches(pageWords(page))).sort(byRank);
    return [...new Set([...(search.named ? [search.named] : lookup.nearest(search.text)), ...others])];
  }

  browse() {
    const search = new Search(this.site, this.input.value);
    const found = this.matching(search);
    this.picture.highlight(search.text ? found : null);
    const row = (page) => {
      const rank = element("span", "number muted", page.dot ? percent(page.rank) : page.state);
      return [element("div", "ranked", pageLink(page, true), rank)];
    };
    const isUnseen = !search.named && this.site.lookup.isAddress(search.text);
    const advice = isUnseen
      ? `This report does not have that very URL.${found.length ? " These are like it." : ""}`
      : "Choose a page, here or on the map, to see its links and how the crawl came to it.";
    this.show(
      element("h3", "", search.text ? `${counted(found.length, "URL")} found` : "Most important pages"),
      element("p", "muted", advice),
      element("h4", "ranked", element("span", "", "URL"), element("span", "", "PageRank")),
      list(found, row, 18),
    );
  }

  describe(page) {
    // The report has the referrers of an image or the like only where it has a finding.
    const named = () => [...new Set(page.findings.flatMap(({ referrers }) => referrers.map((each) => each.page)))];
    const sources = (page.state ? this.site.linksTo([page]).get(page) : named()).sort(byRank);
    const targets = this.site.linksFrom(page).sort(byRank);
    const links = [
      ...sources.map((source) => [source, page, "accent"]),
      ...targets.map((target) => [page, target, "outgoing"]),
    ];
    this.picture.highlight([page, ...sources, ...targets], links, page);
    this.picture.reveal(page);

    const close = viewLink("close stays", "map", {}, "×");
    close.setAttribute("aria-label", "Close");
    const status = page.status ?? page.check?.status;
    const facts = [
      page.state ? STATES[page.state] : page.check && page.check.state !== "skipped" ? "Checked" : "Not checked",
      status && `HTTP ${status}`,
      page.depth !== null && `depth ${page.depth}`,
      page.dot && `PageRank ${percent(page.rank)}`,
    ];
    const why = [page.reason && `${page.detail} (${page.reason})`, page.why, !page.dot && page.check?.detail];
    const otherwise = page.state ? "No rule refuses it." : "It is not one of the pages that were crawled.";
    const section = (heading, items, render = (each) => [pageLink(each, true)]) =>
      items.length ? [element("h4", "", ...heading), list(items, render, 6)] : [];
    const finding = (each) => [dot(each.severity), `${each.heading}: ${each.brief}`, templateNote(each)];
    const faultyLink = (each) => [dot(each.severity), pageLink(each.page), element("span", "quote", each.brief), templateNote(each)];
    this.show(
      close,
      element("h3", "", page.title || page.name),
      element("p", "", outsideLink(page)),
      element("p", "", dot(toneOf(page)), facts.filter(Boolean).join(" · ")),
      element("h4", "", "Why"),
      element("p", "", [...new Set(why)].filter(Boolean).join("; ") || otherwise),
      ...section(["Findings"], page.findings, finding),
      ...section(["Faulty links on this page"], page.faultyLinks, faultyLink),
      ...section(["Path from the start"], this.site.pathTo(page)),
      ...section([dot("incoming"), `Linked from ${number(page.linksIn ?? sources.length)}`], sources),
      ...section([dot("outgoing"), `Links to ${number(page.linksOut ?? 0)}`], targets),
    );
  }

  show(...children) {
    const hadFocus = this.panel.contains(document.activeElement);
    this.panel.replaceChildren(...children);
    this.panel.scrollTop = 0;
    if (hadFocus) focusOn(this.panel);
  }
}
