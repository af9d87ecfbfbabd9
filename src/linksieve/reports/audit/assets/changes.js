// What is new and what was mended since the run before.

const CHANGED_KINDS_AT_FIRST = 4;
const FAILED_PAGES = "A page that failed in either run counts only as a broken link.";

function showChanges({ changes, findings }) {
  if (!changes) return;
  byId("changes").hidden = false;
  const when = changes.since && new Date(changes.since * 1000).toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" });
  const caveat = !changes.wasComplete && "The earlier run did not see the whole site, so a new finding may be an old fault.";
  byId("since").textContent = [when && `That run ended on ${when}.`, caveat, FAILED_PAGES].filter(Boolean).join(" ");

  // New findings come in the order of the whole audit.
  const kinds = [...new Set(findings.map(({ kind }) => kind))];
  const ranked = changes.new.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
  showChanged(byId("new"), ranked, counted(ranked.length, "new finding"), ({ severity }) => severity);
  showChanged(byId("mended"), changes.mended, `${number(changes.mended.length)} mended`, () => "mended");
}

function showChanged(side, findings, heading, tone) {
  const single = ({ page, brief, referrers, isOfPage }) => {
    const others = referrers.length > 1 ? ` and ${number(referrers.length - 1)} more` : "";
    const where = !isOfPage && referrers.length ? `, on ${referrers[0].page.name}${others}` : "";
    return [pageLink(page), element("span", "quote", brief + where)];
  };
  const finding = (each) => {
    if (!each.occurrences.length) return single(each);
    const size = element("span", "quote", counted(each.occurrences.length, "occurrence"));
    return [element("details", "", element("summary", "", element("bdi", "", each.pattern), size), list(each.occurrences, single, 5))];
  };
  const kind = (alike) => {
    const title = element("b", "", dot(tone(alike[0])), alike[0].heading);
    return [element("div", "ranked", title, element("span", "muted", number(alike.length))), list(alike, finding, 2)];
  };
  const kinds = [...Map.groupBy(findings, (each) => each.kind).values()];
  side.append(element("h3", "", heading), list(kinds, kind, CHANGED_KINDS_AT_FIRST, "more kind"));
}
