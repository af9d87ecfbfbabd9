// The audit's data, unpacked into objects, and the few ways in which it becomes elements.

const STATES = {
  fetched: "Page",
  redirect: "Redirect",
  not_html: "File",
  failed: "Failed",
  queued: "Not requested",
  skipped: "Skipped",
};

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(share * 100).toPrecision(3)}%`;
const byRank = (a, b) => b.rank - a.rank;

/** Strings become text nodes. Nothing in this report is ever parsed as markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

const dot = (tone) => element("span", `dot ${tone}`);

/** A list that shows its first few, and more on demand. */
function list(items, render, first = 5) {
  const made = element("ul", "list");
  let shown = 0;
  const show = (count) => {
    for (const item of items.slice(shown, shown + count)) made.append(element("li", "", ...render(item)));
    shown += count;
    if (shown >= items.length) return;
    const reveal = () => {
      more.remove();
      show(200);
    };
    const more = element("li", "", button("more", reveal, `${number(items.length - shown)} more`));
    made.append(more);
  };
  show(items.length === first + 1 ? first + 1 : first);
  return made;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** A URL as people write it: without this site's origin, and in its own script. */
function shorten(url, origin) {
  const short = url.startsWith(`${origin}/`) ? url.slice(origin.length) : url;
  try {
    // Controls and direction marks stay escaped, or one URL could pass for another.
    return decodeURI(short).replace(/\p{C}/gu, encodeURIComponent);
  } catch {
    return short; // it is not UTF-8
  }
}

async function loadSite() {
  const text = atob(byId("data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data = await new Response(stream).json();

  const columns = Object.entries(data.pages);
  const pages = data.pages.url.map((url, place) => {
    const page = { place, name: shorten(url, data.origin), findings: [] };
    for (const [name, values] of columns) page[name] = values[place];
    return page;
  });
  const named = (name) => pages[name] ?? { url: name, name: shorten(name, data.origin) };
  const findings = data.findings.map(([kind, url, detail, referrers, texts, related], order) => {
    const finding = {
      order,
      kind,
      ...data.kinds[kind],
      page: named(url),
      detail: detail.replaceAll(`${data.origin}/`, "/"),
      referrers: referrers.map((name, at) => ({ page: named(name), text: texts[at] })),
      related: related.map(named),
    };
    const concerned = kind.startsWith("duplicate-") ? finding.related : [];
    for (const page of [finding.page, ...concerned]) page.findings?.push(finding);
    return finding;
  });

  const linksFrom = (page) => {
    let place = 0;
    return page.steps.map((step) => pages[(place += step)]);
  };
  const leadsTo = (source, target) => {
    let place = 0;
    for (const step of source.steps) if ((place += step) >= target.place) return place === target.place;
    return false;
  };
  const linksTo = (page) => pages.filter((source) => leadsTo(source, page));
  const nodes = pages.filter((page) => page.state !== "skipped").sort(byRank);
  return { ...data, pages, nodes, findings, linksFrom, linksTo };
}

/** Whether every word of a search is in a text. */
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}

const pageWords = (page) => (page.words ??= `${page.url} ${page.name} ${page.title ?? ""}`.toLowerCase());
