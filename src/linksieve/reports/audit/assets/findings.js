// The table of findings, and narrowing it to one kind or to the occurrences of a template's fault.

/** The link that opens a template's fault. */
function occurrencesLink({ kind, order, occurrences }, words = counted(occurrences.length, "occurrence")) {
  return viewLink("occurrences", "findings", { kind, occurrences: String(order) }, words);
}

/** For an occurrence, the fault that it is part of. */
function templateNote({ template }) {
  const words = template && `1 of ${number(template.occurrences.length)} in ${template.pattern}`;
  return template && occurrencesLink(template, words);
}

function findingsTable(site) {
  const subject = (finding) =>
    finding.occurrences.length
      ? [element("b", "page", element("bdi", "", finding.pattern)), occurrencesLink(finding)]
      : [pageLink(finding.page), templateNote(finding)];
  const referrer = ({ page, text }) => [pageLink(page), text && element("span", "quote", `“${text}”`)];
  const detail = ({ brief, related, relation }, listed) => {
    const item = (page) => [element("span", "muted", `${relation} `), pageLink(page)];
    return [brief, relation && list(related, item, listed)];
  };
  return new Table(site, byId("findings"), {
    rows: site.findings,
    sortedBy: 0,
    columns: [
      { heading: "Kind", width: "16%", className: "lead", key: (f) => f.order, cell: (f) => [dot(f.severity), f.heading] },
      { heading: "URL", width: "25%", className: "lead", key: (f) => f.pattern ?? f.page.name, cell: subject },
      { heading: "Detail", width: "26%", className: "lead", key: (f) => f.brief, cell: detail },
      {
        heading: "Found on",
        width: "33%",
        largestFirst: true,
        key: (f) => f.referrers.length,
        cell: (f, listed) => [f.referrers.length > 0 && list(f.referrers, referrer, listed)],
      },
    ],
    tally(rows) {
      const occurrences = rows.filter((row) => row.template).length;
      const findings = rows.length - occurrences;
      const parts = [(findings || !occurrences) && counted(findings, "finding"), occurrences && counted(occurrences, "occurrence")];
      return parts.filter(Boolean).join(" and ");
    },
    isAbout: (finding, address) => finding.page.whole === address,
    narrow: narrowFinding,
    records: findingRecords,
  });
}

/** A template's fault gives way to the occurrences that match, unless all of them do. */
function narrowFinding(finding, search) {
  const referrerWords = ({ page, text }) => urlWords(page) + fold(text ?? "");
  const ownWords = ({ kind, heading, severity, detail, status }) =>
    fold(`${kind} ${heading} ${severity} ${finding.pattern ?? ""} ${detail} ${status >= 400 ? "failed" : ""}`);
  const words = (single) =>
    (single.words ??= [ownWords(single), pageWords(single.page), ...single.referrers.map(referrerWords), ...single.related.map(urlWords)].join(""));
  const singles = singlesOf(finding);
  const found = singles.filter((single) => search.matches(words(single)));
  const isWhole = found.length ? found.length === singles.length : search.matches(ownWords(finding));
  return (isWhole ? [finding] : found).map((row) => ({
    ...row,
    referrers: firstThose(row.referrers, (each) => search.matches(referrerWords(each))),
    related: firstThose(row.related, (each) => search.matches(urlWords(each))),
  }));
}

function* findingRecords(findings) {
  yield ["kind", "severity", "url", "detail", "referrer", "anchor_text", "response_status", "related", "pattern", "encoded_url"];
  for (const { kind, severity, page, detail, referrers, status, related, template } of findings.flatMap(singlesOf)) {
    const others = related.map(({ readable }) => readable).join(" ");
    const sources = referrers.toSorted((a, b) => a.page.place - b.page.place); // a search reorders them
    for (const source of sources.length ? sources : [{}]) {
      yield [kind, severity, page.readable, detail, source.page?.readable, source.text, status, others, template?.pattern, page.url];
    }
  }
}

/** Gives the function that narrows the table as an address says. */
function offerKinds(site, table) {
  const byKind = (findings) => new Map([["", findings], ...Map.groupBy(findings, (each) => each.kind)]);
  const chips = new Map();
  for (const [kind, [first]] of byKind(site.findings)) {
    const label = kind ? [dot(first.severity), first.heading] : ["All"];
    chips.set(kind, viewLink("stays", "findings", { kind }, ...label, element("b")));
  }
  byId("kind-filter").append(...chips.values());
  // A search stays when a chip is chosen, so each has the number of rows that it would show.
  const recount = () => {
    const found = byKind(table.matching(new Search(site, table.input.value)));
    for (const [kind, chip] of chips) chip.lastChild.textContent = number(found.get(kind)?.length ?? 0);
  };
  table.input.addEventListener("input", recount);

  const choose = (choice, keepSearch) => {
    const kind = chips.has(choice.get("kind")) ? choice.get("kind") : "";
    const opened = site.findings.find((each) => each.occurrences.length && String(each.order) === choice.get("occurrences"));
    for (const [name, chip] of chips) chip.setAttribute("aria-current", String(name === kind && !opened));
    const { heading, why, fix, source } = site.kinds[kind] ?? {};
    const title = opened ? `${heading} in ${opened.pattern}` : heading;
    const advice = [opened && element("b", "", `${title}. `), `${why} ${fix} `, source && outsideLink({ url: source, readable: "Source" })].filter(Boolean);
    byId("advice").replaceChildren(...(kind ? advice : []));
    table.filter = kind ? { title, rows: opened?.occurrences ?? site.findings.filter((each) => each.kind === kind) } : null;
    table.choose(choice, keepSearch);
    recount();
  };
  choose(new URLSearchParams());
  return choose;
}
