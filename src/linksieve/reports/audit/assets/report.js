// Putting the report together, with its themes and printing.

function showReport(site) {
  byId("main").hidden = byId("nav").hidden = false;
  showChanges(site);
  showOverview(site);
  const tables = [findingsTable(site), pagesTable(site), skipsTable(site)];
  const [findings, pages, skips] = tables;
  const explorer = new Explorer(site, (page) => router.go(addressOf("map", { url: page?.url }), { stay: true }));
  for (const table of tables) table.pointers = (search) => pointers(search, table, tables, explorer);
  offerPrinting(tables, explorer.picture);
  offerThemes(explorer.picture);
  showLegend(site);
  const router = new Router({
    findings: offerKinds(site, findings),
    map: (choice, keepSearch) => explorer.choose(choice, keepSearch),
    pages: (choice, keepSearch) => pages.choose(choice, keepSearch),
    skips: (choice, keepSearch) => skips.choose(choice, keepSearch),
  });
}

/** A link to the URL that a search names, and if a table has no match, to where there are some. */
function pointers(search, table, tables, explorer) {
  const links = search.named ? [viewLink("", "map", { url: search.named.url }, `All about ${search.named.name}`)] : [];
  if (table.found.length) return links;
  for (const other of tables) {
    const rows = other.matching(search);
    if (rows.length) links.push(viewLink("", other.section.id, { search: search.text }, `${other.title}: ${other.tally(rows)}`));
  }
  const others = links.length ? 0 : explorer.matching(search).length;
  if (others) links.push(viewLink("", "map", { search: search.text }, `Look up: ${counted(others, "URL")}`));
  return links.length ? [element("span", "muted", "Not in this list. See"), ...links] : [];
}

function showLegend(site) {
  const present = new Set(site.nodes.map((page) => page.state));
  const states = Object.entries(STATES).filter(([state]) => present.has(state));
  const hasTouch = matchMedia("(pointer: coarse)").matches;
  byId("legend").append(
    ...states.map(([state, label]) => element("span", "", dot(state), label)),
    element("span", "", "Size is PageRank. Circles are directories."),
    element("span", "on-screen", hasTouch ? "Use two fingers to move and zoom." : "Drag to move. Ctrl or ⌘ and scroll to zoom."),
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

/** While a table is filtered or searched, the rest of the report is not printed. */
function offerPrinting(tables, picture) {
  const setPrinting = (isPrinting) => {
    const narrowed = tables.filter((table) => table.isNarrowed);
    const printed = narrowed.length ? narrowed : tables;
    for (const section of document.querySelectorAll("main > section")) {
      const isLeftOut = narrowed.length > 0 && !narrowed.some((table) => table.section === section);
      section.classList.toggle("on-screen", isPrinting && isLeftOut);
    }
    document.documentElement.classList.toggle("printing", isPrinting);
    for (const table of tables) table.setPrinting(isPrinting && printed.includes(table));
    picture.readColours();
    picture.resize();
  };
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  byId("print").addEventListener("click", () => print());
}

unpack(byId("data").textContent)
  .then((data) => showReport(readSite(data)))
  .catch((error) => {
    byId("failure").hidden = false;
    byId("failure").textContent = `This report cannot be shown: the file is damaged, or the browser is too old (${error}).`;
    throw error;
  });
