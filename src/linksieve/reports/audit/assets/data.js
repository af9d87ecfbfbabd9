// The audit's data, unpacked into objects, and searching it.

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

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function readSite(data) {
  const home = `${data.origin}/`;
  // Those past the end of `data.pages` are URLs that only findings name, such as images.
  const addresses = data.urls.map((url, place) => {
    const readable = data.readable[place] ?? url;
    const name = readable.startsWith(home) ? readable.slice(data.origin.length) : readable;
    return { place, url, readable, name, findings: [], faultyLinks: [] };
  });
  const pages = addresses.slice(0, data.pages.state.length);
  for (const [field, values] of Object.entries(data.pages)) {
    for (const page of pages) page[field] = values[page.place];
  }

  const findings = data.findings.map((packed, order) => ({
    ...data.kinds[packed.kind],
    ...packed,
    order,
    page: addresses[packed.url],
    brief: packed.detail.replaceAll(home, "/"),
    referrers: packed.referrers.map((place, at) => ({ page: addresses[place], text: packed.texts[at] })),
    related: packed.related.map((place) => addresses[place]),
  }));
  for (const finding of findings) {
    const sources = finding.referrers.map(({ page }) => page);
    const alike = finding.relation === "=" ? finding.related : [];
    // A fault of the template lists the pages that have it, its own among them.
    const isOfTemplate = finding.isOfPage && sources.includes(finding.page);
    for (const page of isOfTemplate ? sources : [finding.page, ...alike]) page.findings.push(finding);
    if (!finding.isOfPage) for (const page of sources) page.faultyLinks.push(finding);
  }

  const linksFrom = (page) => {
    let place = 0;
    return page.steps.map((step) => pages[(place += step)]);
  };
  /** The sources of each of some pages, from one pass over all links. */
  const linksTo = (targets) => {
    const sources = new Map(targets.map((target) => [target, []]));
    for (const source of pages) {
      let place = 0;
      for (const step of source.steps) sources.get(pages[(place += step)])?.push(source);
    }
    return sources;
  };
  const byUrl = new Map(pages.map((page) => [page.url, page]));
  const nodes = pages.filter((page) => page.state !== "skipped").sort(byRank);
  const fetched = nodes.filter((page) => page.state === "fetched");
  return { ...data, pages, byUrl, nodes, fetched, findings, linksFrom, linksTo };
}

/** Text as a search compares it: whatever its case, accents, width or Unicode form. */
const fold = (text) => ` ${text} `.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");

/** Whether folded text has every word of a search. A page's whole URL finds that page alone. */
function matcher(site, query) {
  const tests = query.split(/\s+/).filter(Boolean).map((word) => {
    const url = /^https?:\/\/./i.test(word) && URL.canParse(word) ? new URL(word).href : word;
    const spellings = site.byUrl.has(url) ? [fold(url), fold(`${url}#`).trimEnd()] : [fold(word).trim(), fold(url).trim()];
    return (text) => spellings.some((spelling) => text.includes(spelling));
  });
  return (text) => tests.every((test) => test(text));
}

const urlWords = (page) => (page.urlWords ??= fold(`${page.url} ${page.readable}`));
const pageWords = (page) => (page.words ??= urlWords(page) + fold(`${page.title ?? ""} ${page.state === "failed" ? "failed" : ""}`));
