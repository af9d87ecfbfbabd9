// What a search box matches.

/** Text as a search compares it: whatever its case, accents, width or Unicode form. */
const fold = (text) => ` ${text} `.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");

const urlWords = (page) => (page.urlWords ??= fold(`${page.url} ${page.readable} ${page.whole.url}`));
const pageWords = (page) => (page.words ??= urlWords(page) + fold(`${page.title ?? ""} ${page.state === "failed" ? "failed" : ""}`));

/** `named` is the URL that the whole text means, if the crawl met it. */
class Search {
  constructor(site, typed) {
    this.text = typed.trim();
    this.named = site.lookup.find(this.text);
    // A URL may have spaces in it, but a path may also be followed by words.
    const words = this.named && !/[?#].*\s/.test(this.text) ? [this.text] : this.text.split(/\s+/).filter(Boolean);
    this.spellings = words.map((word) => spellingsOf(word, site.lookup));
  }

  /** Whether folded text has every word. */
  matches(text) {
    return this.spellings.every((spellings) => spellings.some((spelling) => text.includes(spelling)));
  }
}

/** A known URL finds that URL alone. Without its scheme, it also finds those that contain it. */
function spellingsOf(word, lookup) {
  const named = lookup.find(word);
  const isWhole = HAS_SCHEME.test(word);
  if (named) return isWhole ? [fold(named.url)] : [fold(named.url), fold(word).trim()];
  return [word, (isWhole && lookup.identify(word)) || word].map((spelling) => fold(spelling).trim());
}

/** The same items, with those that pass a test before the others. */
function firstThose(items, isFirst) {
  const parts = Map.groupBy(items, (item) => Boolean(isFirst(item)));
  return (parts.get(true) ?? []).concat(parts.get(false) ?? []);
}
