// The address names what is shown, as in #findings?kind=broken or #map?url=…, so that links to a
// view can be passed on, and Back returns to where the reader was.

function addressOf(section, choice = {}) {
  const query = new URLSearchParams(Object.entries(choice).filter(([, value]) => value)).toString();
  return `#${section}${query && "?"}${query}`;
}

class Router {
  /** `views` has, for each section that has a choice, the function that shows one. */
  constructor(views) {
    this.views = views;
    this.choices = {};
    this.leftBy = new Map(); // the link that was followed from each entry of the history
    document.addEventListener("click", (event) => {
      const link = event.target.closest("a[href^='#']");
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.leftBy.set(history.state.id, link);
      this.go(link.hash, { stay: link.matches(".stays"), asLeft: link.matches("nav a") });
    });
    addEventListener("popstate", ({ state }) => (state ? this.returnTo(state) : this.arrive()));
    this.arrive();
  }

  go(address, options) {
    if (address !== location.hash) history.pushState(null, "", address);
    this.arrive(options);
  }

  /** `stay` keeps the scroll position and the search. The menu leads to a section `asLeft`. */
  arrive({ stay = false, asLeft = false } = {}) {
    const [name, query = ""] = location.hash.slice(1).split("?");
    const section = byId(name);
    if (!asLeft && Object.hasOwn(this.views, name)) {
      this.choices = { ...this.choices, [name]: query };
      this.views[name](new URLSearchParams(query), stay);
    }
    history.replaceState({ id: Math.random(), choices: this.choices }, "");
    if (!section || stay) return;
    const target = (query && section.querySelector("aside")) || section;
    section.scrollIntoView();
    target.scrollIntoView({ block: target === section ? "start" : "nearest" });
    focusOn(target);
  }

  /** The browser restores the scroll position by itself. */
  returnTo({ id, choices }) {
    for (const [name, view] of Object.entries(this.views)) {
      const query = choices[name] ?? "";
      if (query !== (this.choices[name] ?? "")) view(new URLSearchParams(query), true);
    }
    this.choices = choices;
    this.leftBy.get(id)?.focus({ preventScroll: true });
  }
}
