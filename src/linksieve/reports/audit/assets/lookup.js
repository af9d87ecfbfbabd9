// Which URL a typed address means. This follows `linksieve explain`, and is tested against it.

const REDACTED = "REDACTED"; // stored in place of a token's value
const HAS_SCHEME = /^[a-z][a-z\d+.-]*:(?!\d+(?:[/?#]|$))/i;

class Lookup {
  constructor({ start, hasRoutes, dropped, normalized }, origin, addresses) {
    Object.assign(this, { start, hasRoutes, origin, addresses });
    this.dropped = dropped.map((pattern) => new RegExp(`^(?:${pattern})$`, "s"));
    this.byUrl = new Map(addresses.toReversed().map((address) => [identity(address.url), address]));
    for (const [url, place] of Object.entries(normalized)) {
      if (!this.byUrl.get(url)?.state) this.byUrl.set(url, addresses[place]);
    }
    this.redacted = addresses.filter(({ url }) => url.includes(REDACTED));
  }

  /** A bare path is on the start URL's site, or else on the one that the start URL led to. */
  find(typed) {
    const urls = new Set([this.identify(typed), this.identify(typed, this.origin)].filter(Boolean));
    const found = [...urls].flatMap((url) => [this.byUrl.get(url), this.withToken(url), this.byUrl.get(this.rewritten(url))]);
    return found.find((address) => address?.state) ?? found.find(Boolean);
  }

  /** Whether this is a URL, and not words to search for. */
  isAddress(typed) {
    const url = this.identify(typed);
    return Boolean(url) && (HAS_SCHEME.test(typed) || /^\/|^[^/\s]*[.:][^/\s]*\//.test(typed));
  }

  /** Known URLs that differ only in scheme, www., case, a final slash, index.html or the query. */
  nearest(typed) {
    const loosely = (url) => url.toLowerCase().replace(/^\w+:\/\/(www\.)?|\?.*/g, "").replace(/\/*(index\.html)?$/, "");
    const url = this.identify(typed);
    if (!url) return [];
    this.alike ??= Map.groupBy(this.addresses, (address) => loosely(address.url));
    return this.alike.get(loosely(url)) ?? [];
  }

  identify(typed, base = this.start) {
    const given = typed.startsWith("/") ? [typed, base ?? undefined] : [withScheme(typed)];
    const url = URL.canParse(...given) && new URL(...given);
    if (!url || !/^https?:$/.test(url.protocol)) return null;
    const route = this.hasRoutes ? routeIn(url.hash) : "";
    url.hash = url.username = url.password = "";
    // Chromium alone escapes a "|" in a path.
    return identity((typed.includes("|") ? url.href.replaceAll("%7C", "|") : url.href) + route);
  }

  withToken(url) {
    return this.redacted.find((address) => {
      const parts = address.url.split(REDACTED);
      const literal = (part) => part.replace(/\W/g, "\\$&");
      return url.startsWith(parts[0]) && new RegExp(`^${parts.map(literal).join("[^&;#]+")}$`).test(url);
    });
  }

  /** Without the parameters that `drop_params` names. A route may have a query of its own. */
  rewritten(url) {
    if (!this.dropped.length) return url;
    const isKept = (pair) => {
      const [[name]] = new URLSearchParams(`${pair.slice(1).split("=")[0]}=`.replace(/^\?/, "%3F"));
      return !this.dropped.some((pattern) => pattern.test(name));
    };
    const withoutParams = (part) =>
      part.replace(/\?(.*)/, (_, query) => `&${query}`.match(/[&;][^&;]*/g).filter(isKept).join("").replace(/^./, "?"));
    const [, address, route] = url.match(/([^#]*)(.*)/);
    return withoutParams(address) + routeIn(withoutParams(route));
  }
}

/** An IP address, a local name or an odd port gets http, and all else https. */
function withScheme(typed) {
  if (HAS_SCHEME.test(typed) || typed.startsWith(".") || !URL.canParse(`https://${typed}`)) return typed;
  const { hostname, port } = new URL(`https://${typed}`);
  const isPlain = port || /^[^.]*$|^[\d.]+$|(^|\.)localhost\.?$/.test(hostname);
  return `${isPlain && !/^[^/?#]*:8?443([/?#]|$)/.test(typed) ? "http" : "https"}://${typed}`;
}

/** A fragment by which a script chooses the page to show, such as #/guide; else nothing. */
const routeIn = (fragment) => (/^#[/!]+[^/!]/.test(fragment) ? fragment : "");

/** With needless escapes and hex case evened out. An escape after a stray "%" is left alone. */
function identity(url) {
  return url.replace(/(?<!%[\da-f]?)%([\da-f]{2})/gi, (escape, hex) => {
    const char = String.fromCharCode(parseInt(hex, 16));
    return /[\w.~-]/.test(char) ? char : escape.toUpperCase();
  });
}
