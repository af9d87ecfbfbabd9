// A table that searches and sorts all of its rows, and draws only those asked for.

const ROWS_AT_FIRST = 20;
const ROWS_AT_A_TIME = 200;

/** Each column has a `heading`, a `width`, a sort `key`, a `cell`, and perhaps `isNumber`. */
class Table {
  constructor(section, { rows, columns, words, noun, sortedBy }) {
    Object.assign(this, { rows, columns, noun, sortedBy });
    this.words = new Map();
    this.wordsOf = words;
    this.descending = Boolean(columns[sortedBy].isNumber);
    this.keeps = () => true;
    this.search = section.querySelector("input");
    this.search.addEventListener("input", () => this.update());
    this.headings = columns.map((column, at) => {
      const sort = button("", () => this.sortBy(at), column.heading);
      const heading = element("th", column.isNumber && "number", sort);
      heading.style.width = column.width;
      return heading;
    });
    this.body = element("tbody");
    this.count = element("div", "count");
    const head = element("thead", "", element("tr", "", ...this.headings));
    section.querySelector(".table").append(element("table", "", head, this.body), this.count);
    this.update();
  }

  sortBy(at) {
    this.descending = at === this.sortedBy ? !this.descending : Boolean(this.columns[at].isNumber);
    this.sortedBy = at;
    this.update();
  }

  filter(keeps) {
    this.keeps = keeps;
    this.update();
  }

  update() {
    let rows = this.rows.filter(this.keeps);
    if (this.search.value.trim()) {
      const matches = matcher(this.search.value);
      rows = rows.filter((row) => {
        if (!this.words.has(row)) this.words.set(row, this.wordsOf(row).toLowerCase());
        return matches(this.words.get(row));
      });
    }
    const { key } = this.columns[this.sortedBy];
    const sign = this.descending ? -1 : 1;
    this.found = rows.sort((a, b) => sign * (key(a) < key(b) ? -1 : Number(key(a) > key(b))));
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[this.sortedBy].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.body.replaceChildren();
    this.draw(ROWS_AT_FIRST);
  }

  draw(count) {
    const drawn = this.body.children.length;
    for (const row of this.found.slice(drawn, drawn + count)) {
      const cells = this.columns.map(({ cell, isNumber }) => element("td", isNumber && "number", ...cell(row)));
      this.body.append(element("tr", "", ...cells));
    }
    const shown = this.body.children.length;
    const total = counted(this.found.length, this.noun);
    if (shown === this.found.length) {
      this.count.replaceChildren(total);
    } else {
      const more = button("more", () => this.draw(ROWS_AT_A_TIME), "Show more");
      this.count.replaceChildren(more, `${number(shown)} of ${total}`);
    }
  }
}
