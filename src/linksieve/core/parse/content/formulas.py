"""Formulas on one line, as code: their TeX where the page has it, and else as they are typed."""

import re

from turbohtml import Element, Node, Text

# What MathJax and KaTeX draw beside a formula's source, and what MediaWiki shows in its place.
_DRAWINGS = (
    ".katex:has(math) .katex-html, mjx-container:has(math) > :not(:has(math)), "
    "[class*=MathJax]:has(~ script[type^='math/']), :is(math, :has(> math)) + img[aria-hidden=true]"
)
_UNSHOWN = ("annotation", "annotation-xml", "mphantom", "none", "mprescripts")
_LAYOUTS = {
    "mfrac": "{}/{}",
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "mover": "{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
    "mroot": "root({}, {})",
}
_SEPARATORS = {"mtable": "; ", "mtr": ", ", "mfenced": ", "}
_ONE_TERM = re.compile(r"[0-9]+(?:[.,][0-9]+)?|[^\W\d_]+|.|\([^()]*\)")
_INVISIBLE_OPERATORS = re.compile("[\u2061-\u2064]")
_DEEPEST = 100


def spell_out(body: Element) -> None:
    if not body.select_one("math, script[type^='math/']"):
        return
    body.remove(_DRAWINGS)
    for script in body.select("script[type^='math/']"):
        if "mml" in (script.attr("type") or ""):
            script.insert_adjacent_html("afterend", script.text)
        else:
            _replace(script, script.text, is_block="display" in (script.attr("type") or ""))
    for formula in body.select("math:not(math *)"):
        source = formula.select_one("annotation[encoding*=tex i]")
        tex = source.text if source else formula.attr("alttext")
        _replace(formula, tex or _typed(formula), is_block=formula.attr("display") == "block")


def _replace(formula: Element, text: str, *, is_block: bool) -> None:
    text = " ".join(text.replace("% <![CDATA[", "").replace("%]]>", "").split())
    code = Element("code", children=[Text(text)])
    # The source is often hidden, in favour of the drawing that has just been removed.
    if isinstance(box := formula.parent, Element) and box.tag == "span":
        box.attrs.pop("style", None)
    formula.replace_with(Element("p", children=[code]) if is_block else code)


def _typed(node: Node, depth: int = 0) -> str:
    """MathML as one would type it: 1/12, 10^3, sqrt(a+b)."""
    if not isinstance(node, Element) or depth > _DEEPEST:
        return _INVISIBLE_OPERATORS.sub(" ", node.text.strip())
    if node.tag in _UNSHOWN:
        return ""
    layout = _LAYOUTS.get(node.tag, "")
    operands = [child for child in node if isinstance(child, Element)]
    if layout and len(operands) == layout.count("{}"):
        terms = [_typed(operand, depth + 1) for operand in operands]
        if node.tag == "mfrac" and re.fullmatch(r"0[a-z]*", node.attr("linethickness") or ""):
            return " choose ".join(terms)
        return layout.format(*(t if _ONE_TERM.fullmatch(t) else f"({t})" for t in terms))
    text, is_compound = "", False
    for child in node:
        if part := _typed(child, depth + 1):
            was_compound, is_compound = is_compound, getattr(child, "tag", "") in _LAYOUTS
            would_join = text[-1:].isalnum() and part[0].isalnum()
            is_coefficient = text[-1:].isdigit() and len(part) == 1 and part.isalpha()
            is_apart = would_join and (was_compound or is_compound or not is_coefficient)
            text += (text and _SEPARATORS.get(node.tag, " " * is_apart)) + part
    if node.tag == "mfenced":
        return f"{node.attr('open', '(')}{text}{node.attr('close', ')')}"
    return f"sqrt({text})" if node.tag == "msqrt" else text
