// A table that searches, sorts, prints and downloads all of its rows, and draws those asked for.

const ROWS_AT_FIRST = 20;
const collator = new Intl.Collator(undefined, { numeric: true });

/**
 * Each column has a `heading`, a `width`, a sort `key` and a `cell`, which is given the row and how
 * many items of a list to show. `narrow` gives the rows that a search leaves of a row, and those that
 * `isAbout` the URL searched for come first. `tally` counts rows in words, and `records` turns them
 * into those of a CSV file, headings first.
 */
class Table {
  constructor(site, section, { rows, columns, narrow, isAbout, tally, records, sortedBy, listed = 2 }) {
    Object.assign(this, { site, section, rows, columns, narrow, isAbout, tally, sortedBy, listed });
    this.title = section.querySelector("h2").textContent;
    this.descending = Boolean(columns[sortedBy].largestFirst);
    this.filter = null; // the `rows` to show in place of all, and their `title`
    this.pointers = () => []; // gives links to where else a search finds something
    this.input = section.querySelector("input");
    this.input.addEventListener("input", () => this.update());
    section.querySelector(".download").addEventListener("click", () => {
      download(`${site.origin.replace(/^\w+:\/\/|:\d+$/g, "") || "site"}-${section.id}.csv`, records(this.found));
    });
    this.headings = columns.map((column, at) => {
      const heading = element("th", column.className, button("", () => this.sortBy(at), column.heading));
      heading.style.width = column.width;
      return heading;
    });
    this.body = element("tbody");
    this.hint = element("p", "hint on-screen");
    this.count = element("div", "count");
    this.count.role = "status";
    const head = element("thead", "", element("tr", "", ...this.headings));
    this.paper = element("table", "on-paper");
    section.append(this.hint, element("table", "on-screen", head, this.body), this.paper, this.count);
    this.update();
  }

  get isNarrowed() {
    return Boolean(this.filter || this.search.text);
  }

  /** Show the search that an address has, or none. */
  choose(choice, keepSearch) {
    if (!keepSearch) this.input.value = choice.get("search") ?? "";
    this.update();
  }

  matching(search, rows = this.rows) {
    return search.text ? rows.flatMap((row) => this.narrow(row, search)) : rows;
  }

  sortBy(at) {
    this.descending = at === this.sortedBy ? !this.descending : Boolean(this.columns[at].largestFirst);
    this.sortedBy = at;
    this.update();
  }

  update() {
    const search = (this.search = new Search(this.site, this.input.value));
    const { key } = this.columns[this.sortedBy];
    const sign = this.descending ? -1 : 1;
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    const rows = this.matching(search, this.filter?.rows).toSorted((a, b) => sign * compare(key(a), key(b)));
    this.found = search.named ? firstThose(rows, (row) => this.isAbout(row, search.named)) : rows;
    this.hint.replaceChildren(...(search.text ? this.pointers(search) : []));
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[this.sortedBy].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.body.replaceChildren();
    this.draw(ROWS_AT_FIRST);
  }

  draw(count) {
    const start = this.body.children.length;
    for (const row of this.found.slice(start, start + count)) this.body.append(this.line(row, this.listed));
    const shown = this.body.children.length;
    const ofAll = this.isNarrowed ? `, out of ${this.tally(this.rows)}` : "";
    const total = `${this.tally(this.found)}${this.searchWords()}${ofAll}`;
    const reveal = () => {
      this.draw(ITEMS_AT_A_TIME);
      focusOn(this.body.children[shown]);
    };
    const more = [button("more", reveal, "Show more"), element("span", "on-screen", `${number(shown)} of `)];
    this.count.replaceChildren(...(shown < this.found.length ? more : []), total);
  }

  line(row, listed) {
    const cells = this.columns.map(({ cell, className, heading }) => {
      const made = element("td", className, ...cell(row, listed));
      made.dataset.heading = heading;
      return made;
    });
    return element("tr", "", ...cells);
  }

  searchWords() {
    return this.search.text && ` with “${this.search.text}”`;
  }

  /** Paper gets a table of its own, with every row, and with a head that each sheet repeats. */
  setPrinting(isPrinting) {
    this.paper.replaceChildren();
    if (!isPrinting) return;
    const title = element("th", "title", `${this.filter?.title ?? this.title}${this.searchWords()}`);
    title.colSpan = this.columns.length;
    const widths = this.columns.map(({ width }) => {
      const column = element("col");
      column.style.width = width;
      return column;
    });
    const headings = this.columns.map(({ heading, className }) => element("th", className, heading));
    const body = element("tbody");
    for (const row of this.found) body.append(this.line(row, Infinity));
    const head = element("thead", "", element("tr", "", title), element("tr", "", ...headings));
    this.paper.append(element("colgroup", "", ...widths), head, body);
  }
}

/** A spreadsheet runs what starts like a formula, and some split a cell at a semicolon or a tab. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'").replaceAll('"', '""')}"`;
}

function download(name, records) {
  const lines = Array.from(records, (record) => `${record.map(csvCell).join(",")}\r\n`);
  // Excel reads UTF-8 only after a byte-order mark.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(element("a"), { href, download: name }).click();
}
