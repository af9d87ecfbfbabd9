// Putting the report together, with its themes and printing.

function showReport(site) {
  byId("main").hidden = byId("nav").hidden = false;
  showOverview(site);
  const findings = findingsTable(site);
  const chooseKind = offerKinds(site, findings);
  const explorer = new Explorer(site, (page) => router.go(addressOf("map", { url: page?.url }), { stay: true }));
  offerPrinting([findings, pagesTable(site), skipsTable(site)], explorer.picture);
  offerThemes(explorer.picture);
  showLegend(site);
  const router = new Router({
    findings: (choice, keepSearch) => chooseKind(choice.get("kind"), keepSearch),
    map: (choice) => explorer.choose(choice.get("url")),
  });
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

function offerPrinting(tables, picture) {
  const setPrinting = (isPrinting) => {
    document.documentElement.classList.toggle("printing", isPrinting);
    for (const table of tables) table.setPrinting(isPrinting);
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
