// The audit's data, unpacked into objects.

const STATES = {
  fetched: "Page",
  redirect: "Redirect",
  not_html: "File",
  failed: "Failed",
  queued: "Not requested",
  skipped: "Skipped",
};

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(share * 100).toPrecision(3)}%`;
const byRank = (a, b) => b.rank - a.rank;

/** The single findings that a finding stands for. */
const singlesOf = (finding) => (finding.occurrences.length ? finding.occurrences : [finding]);

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** The items whose indexes are given, each as its difference from the one before. */
function itemsAt(steps, items) {
  let place = 0;
  return steps.map((step) => items[(place += step)]);
}

function readSite(data) {
  const shortened = (text) => (text.startsWith(`${data.origin}/`) ? text.slice(data.origin.length) : text);
  // Those past the end of `data.pages` are URLs that the crawl has no row for, such as images.
  const addresses = data.urls.map((url, place) => {
    const readable = data.readable[place] ?? url;
    return { place, url, readable, name: shortened(readable), depth: null, rank: 0, findings: [], faultyLinks: [] };
  });
  const pages = addresses.slice(0, data.pages.state.length);
  for (const [field, values] of Object.entries(data.pages)) {
    for (const page of pages) page[field] = values[page.place];
  }
  itemsAt(data.checks.url, addresses).forEach((address, at) => {
    address.check = { state: data.checks.state[at], status: data.checks.status[at], detail: data.checks.detail[at] };
  });
  itemsAt(data.paths.parent, addresses).forEach((parent, place) => (addresses[place].parent = parent));

  const lookup = new Lookup(data.spelling, data.origin, addresses);
  // A URL with a #fragment is shown in the panel of its page.
  for (const address of addresses) {
    address.whole = (!address.state && address.url.includes("#") && lookup.find(address.url)) || address;
  }

  const read = (columns) => readFindings(columns, data, addresses, shortened);
  const findings = read(data.findings);
  for (const finding of findings.flatMap(singlesOf)) {
    const sources = finding.referrers.map(({ page }) => page);
    const alike = finding.relation === "=" ? finding.related : [];
    // It may list the pages that have the fault, its own among them.
    const listsItsPages = finding.isOfPage && sources.includes(finding.page);
    for (const page of listsItsPages ? sources : [finding.page, ...alike]) page.whole.findings.push(finding);
    if (!finding.isOfPage) for (const page of sources) page.faultyLinks.push(finding);
  }
  const changes = data.changes && { ...data.changes, new: read(data.changes.new), mended: read(data.changes.mended) };

  const linksFrom = (page) => itemsAt(page.steps ?? [], pages);
  /** The sources of each of some pages, from one pass over all links. */
  const linksTo = (targets) => {
    const sources = new Map(targets.map((target) => [target, []]));
    for (const source of pages) {
      let place = 0;
      for (const step of source.steps) sources.get(pages[(place += step)])?.push(source);
    }
    return sources;
  };
  const pathTo = (page) => {
    if (page.depth === null && !page.parent) return [];
    const [path, passed] = [new Set(), new Set()];
    for (let at = page; at && !passed.has(at); at = at.parent) {
      passed.add(at);
      path.add(at);
      for (const place of data.paths.via[at.place] ?? []) path.add(addresses[place]);
    }
    return [...path].reverse();
  };
  const nodes = pages.filter((page) => page.state !== "skipped").sort(byRank);
  const fetched = nodes.filter((page) => page.state === "fetched");
  return { ...data, addresses, pages, nodes, fetched, lookup, findings, changes, linksFrom, linksTo, pathTo };
}

/** In the columns, a template's fault is followed by its occurrences. Each gets it as `template`. */
function readFindings(columns, { kinds, origin }, addresses, shortened) {
  const lists = ({ lengths, steps }) => {
    const joined = itemsAt(steps, addresses);
    let end = 0;
    return lengths.map((length) => joined.slice(end, (end += length)));
  };
  const [referrers, related] = [lists(columns.referrers), lists(columns.related)];
  const rows = itemsAt(columns.url, addresses).map((page, order) => ({
    ...kinds[columns.kind[order]],
    kind: columns.kind[order],
    order,
    page,
    detail: columns.detail[order],
    brief: columns.detail[order].replaceAll(`${origin}/`, "/"),
    status: columns.status[order],
    referrers: referrers[order].map((source, at) => ({ page: source, text: columns.texts[order][at] })),
    related: related[order],
    pattern: columns.pattern[order] && shortened(columns.pattern[order]),
  }));
  for (const row of rows) {
    row.occurrences = rows.slice(row.order + 1, row.order + 1 + columns.occurrences[row.order]);
    for (const occurrence of row.occurrences) occurrence.template = row;
  }
  return rows.filter((row) => !row.template);
}
