"""Formulas and prose as HTML. Whatever is not recognised stays text."""

import html
import re
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

_FUNCTIONS = {"log", "ln", "exp", "sin", "cos", "det", "deg", "dim", "tr"}
_LARGE = {"min", "max", "sup", "inf", "lim", "∑", "∏"}
_LIMITS = {"msub": "munder", "msubsup": "munderover"}
_GROUP = r"\((?P<round>[^()]+)\)|\{(?P<curly>[^{}]+)\}"
_MARKED = re.compile(
    r"`(?P<code>[^`]+)`"
    # Only where the script's end is beyond doubt, and never inside a name such as dim_x.
    rf"|(?:(?<=\S)(?P<up>\^)|(?<=\S)(?<![A-Za-z]{{2}})_)"
    rf"(?:{_GROUP}|(?P<short>\d*[^\W_]|m(?:in|ax)|[ijk]{{2}})(?![^\W²]))"
)


def mathml(latex: str) -> Markup:
    """A formula as MathML, which browsers typeset without scripts."""
    root = convert_to_element(latex, display="block")
    for element in root.iter():
        # The converter mixes entities with raw text, and would let a tag in \text{} through.
        element.text = element.text and html.unescape(element.text)
        element.attrib.pop("href", None)
        _follow_tex(element)
    del root.attrib["xmlns"]
    return Markup(tostring(root, encoding="unicode", short_empty_elements=False))


def _follow_tex(element: Element) -> None:
    """TeX's spacing, and its limits under and over an operator, which the converter leaves out."""
    if element.tag in _LIMITS and len(element) and html.unescape(element[0].text or "") in _LARGE:
        element.tag = _LIMITS[element.tag]
    if element.tag == "mi" and element.text in _FUNCTIONS:
        element.tag = "mo"
    if element.tag == "mo" and (element.text or "").isalpha():
        element.attrib |= {"lspace": "0.17em", "rspace": "0.17em"}
    if element.tag == "mo" and element.text in ("|", "‖", "/") and element.get("fence") != "true":
        element.attrib |= {"lspace": "0", "rspace": "0", "stretchy": "false"}


def prose(text: object) -> Markup:
    """Plain text, with `code` in backticks and the scripts in ρ^L or λ_min raised and lowered."""

    def mark_up(match: re.Match[str]) -> str:
        tag = "code" if match["code"] else "sup" if match["up"] else "sub"
        inside = match["code"] or match["round"] or match["curly"] or match["short"]
        return f"<{tag}>{inside}</{tag}>"

    return Markup(_MARKED.sub(mark_up, str(escape(text))))
