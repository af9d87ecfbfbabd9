// A table that searches, sorts, prints and downloads all of its rows, and draws those asked for.

const ROWS_AT_FIRST = 20;
const collator = new Intl.Collator(undefined, { numeric: true });

/**
 * Each column has a `heading`, a `width`, a sort `key` and a `cell`, which is given the row and how
 * many items of a list to show. `narrow` gives a row as a search leaves it, or nothing. `records`
 * turns rows into those of a CSV file, headings first.
 */
class Table {
  constructor(site, section, { rows, columns, narrow, records, noun, sortedBy, listed = 2 }) {
    Object.assign(this, { site, rows, columns, narrow, noun, sortedBy, listed });
    this.descending = Boolean(columns[sortedBy].largestFirst);
    this.keeps = () => true;
    this.search = section.querySelector("input");
    this.search.addEventListener("input", () => this.update());
    section.querySelector(".download").addEventListener("click", () => {
      download(`${site.origin ? new URL(site.origin).hostname : "site"}-${section.id}.csv`, records(this.found));
    });
    this.headings = columns.map((column, at) => {
      const heading = element("th", column.className, button("", () => this.sortBy(at), column.heading));
      heading.style.width = column.width;
      return heading;
    });
    this.body = element("tbody", "on-screen");
    this.paper = element("tbody", "on-paper");
    this.count = element("div", "count");
    this.count.role = "status";
    const head = element("thead", "", element("tr", "", ...this.headings));
    section.append(element("table", "", head, this.body), this.count);
    this.update();
  }

  sortBy(at) {
    this.descending = at === this.sortedBy ? !this.descending : Boolean(this.columns[at].largestFirst);
    this.sortedBy = at;
    this.update();
  }

  update() {
    let rows = this.rows.filter(this.keeps);
    if (this.search.value.trim()) {
      const matches = matcher(this.site, this.search.value);
      rows = rows.map((row) => this.narrow(row, matches)).filter(Boolean);
    }
    const { key } = this.columns[this.sortedBy];
    const sign = this.descending ? -1 : 1;
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    this.found = rows.sort((a, b) => sign * compare(key(a), key(b)));
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[this.sortedBy].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.body.replaceChildren();
    this.draw(ROWS_AT_FIRST);
  }

  draw(count) {
    const start = this.body.children.length;
    for (const row of this.found.slice(start, start + count)) this.body.append(this.line(row, this.listed));
    const shown = this.body.children.length;
    const query = this.search.value.trim();
    const ofAll = this.found.length < this.rows.length ? `, out of ${number(this.rows.length)}` : "";
    const total = `${counted(this.found.length, this.noun)}${query && ` with “${query}”`}${ofAll}`;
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

  /** Paper gets rows of its own, so that those on the screen stay as the reader left them. */
  setPrinting(isPrinting) {
    this.paper.remove();
    this.paper.replaceChildren();
    if (!isPrinting) return;
    for (const row of this.found) this.paper.append(this.line(row, Infinity));
    this.body.after(this.paper);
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
