// The few ways in which data becomes elements.

const ITEMS_AT_A_TIME = 200;

const byId = (id) => document.getElementById(id);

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

/** A link to a view of this report. */
function viewLink(className, section, choice, ...children) {
  return Object.assign(element("a", className, ...children), { href: addressOf(section, choice) });
}

/** An image or the like has the colour of its check, and is grey if it had none. */
const toneOf = (page) => page.state ?? (page.check?.state in STATES ? page.check.state : "queued");

/** A URL that opens in the map's panel. */
function pageLink(page, withDot = false) {
  return viewLink("page", "map", { url: page.whole.url }, withDot && dot(toneOf(page.whole)), element("bdi", "", page.name));
}

/** The only place where a crawled URL becomes something that a browser would request. */
function outsideLink({ url, readable }) {
  if (!/^https?:\/\//.test(url)) return readable;
  return Object.assign(element("a", "", readable), { href: url, target: "_blank", rel: "noopener noreferrer" });
}

/** Move the keyboard to an element that is no control, without scrolling. */
function focusOn(target) {
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** A list that shows its first few, and more on demand. */
function list(items, render, first, noun) {
  const made = element("ul", "list");
  const show = (count) => {
    const start = made.children.length;
    for (const item of items.slice(start, start + count)) made.append(element("li", "", ...render(item)));
    const shown = made.children.length;
    if (shown === items.length) return;
    const reveal = () => {
      made.lastChild.remove();
      show(ITEMS_AT_A_TIME);
      focusOn(made.children[shown]);
    };
    const left = items.length - shown;
    made.append(element("li", "", button("more", reveal, noun ? counted(left, noun) : `${number(left)} more`)));
  };
  show(items.length === first + 1 ? first + 1 : first);
  return made;
}
