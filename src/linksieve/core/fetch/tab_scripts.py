"""The JavaScript that a tab runs in a page."""

_QUIET_MS = 500  # with no request, after which a page counts as settled

STATE = """[document.readyState, document.querySelectorAll("*").length,
    document.body?.textContent.length]"""
# The timer runs in the page's own thread, so time that its scripts take does not count as quiet.
STATE_AFTER_PAUSE = f"new Promise(wake => setTimeout(() => wake({STATE}), {_QUIET_MS}))"
MATCHES = """selector => {
    if (/^\\s*[(/]/.test(selector))
        return document.evaluate(selector, document, null, XPathResult.BOOLEAN_TYPE).booleanValue;
    const roots = [document];
    for (const root of roots) for (const element of root.querySelectorAll("*"))
        if (element.shadowRoot) roots.push(element.shadowRoot);
    return roots.some(root => root.querySelector(selector));
}"""
# What loads more may stand above a tall footer. So this starts a few screens back, and shows each
# screen for a whole frame. An application often scrolls a pane and not the window.
SCROLL = """(async () => {
    const scrolls = pane => pane.scrollHeight > pane.clientHeight
        && /auto|scroll/.test(getComputedStyle(pane).overflowY);
    const panes = [...document.querySelectorAll("body, body *")].filter(scrolls);
    for (const pane of [document.scrollingElement, ...panes].filter(Boolean)) {
        const step = Math.max(pane.clientHeight, 100), end = pane.scrollHeight;
        for (let top = Math.max(pane.scrollTop - 4 * innerHeight, 0); top < end; top += step) {
            pane.scrollTo({top, behavior: "instant"});
            await new Promise(shown => requestAnimationFrame(() => setTimeout(shown)));
        }
    }
})()"""
EXTENT = "[document.querySelectorAll('*').length, document.scrollingElement?.scrollHeight]"
READ = """(url, limit) => {
    const roots = [document], top = document.documentElement, frames = [];
    for (const root of roots) for (const element of root.querySelectorAll("*")) {
        if (element.shadowRoot) roots.push(element.shadowRoot);
        if (element.matches("iframe[src], frame[src]")) frames.push(element.src);
    }
    if (document.URL.split("#")[0] != url && document.head) {  // moved by the History API
        const base = document.createElement("base");
        base.href = document.baseURI;
        document.head.prepend(base);
    }
    const inner = top?.getHTML({shadowRoots: roots.slice(1)});
    const whole = top?.cloneNode().outerHTML.replace(/<\\/[^<]*$/, end => inner + end) ?? "";
    const html = (document.doctype ? "<!DOCTYPE html>" : "") + whole;
    return [document.URL, html.slice(0, limit + 2).replace(/\\p{Surrogate}/gu, ""),
            html.length, frames];
}"""
