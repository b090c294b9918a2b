"""Tells the content of a web page from its clutter: scripts, menus, buttons and footers."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}

_CLUTTER_TAGS = {
    "script",
    "style",
    "template",
    "nav",
    "svg",
    "noscript",
    "rt",  # a hint at pronunciation, which would split the word that it stands over
    "rp",  # the brackets around that
    "-comment",  # the parser's name for <!-- -->
}
_CLUTTER_ROLES = {"navigation", "menu", "menubar", "search"}
# Tags, and words in a class or an id, that often mark a menu but prove nothing.
_SUSPECT_TAGS = ("header", "footer", "aside")
_SUSPECT_NAME = re.compile(
    r"menu|nav|dropdown|sidebar|breadcrumb|toolbar|footer|editsection", re.IGNORECASE
)
# A suspect is a menu if more than this share of its text is in links.
_MENU_LINK_SHARE = 0.7


def is_clutter(node: LexborNode) -> bool:
    """Whether an element is left out, with all that it holds."""
    attributes = node.attributes
    if node.tag in _CLUTTER_TAGS or attributes.get("role") in _CLUTTER_ROLES:
        return True
    if node.tag == "label" and attributes.get("aria-hidden"):
        return True
    if node.tag == "button":
        return not _opens_an_answer(node)
    names = f"{attributes.get('class')} {attributes.get('id')}"
    if node.tag in _SUSPECT_TAGS or _SUSPECT_NAME.search(names):
        return _is_menu(node)
    return False


def _opens_an_answer(button: LexborNode) -> bool:
    """Whether a button is a question or a heading that unfolds the text below it."""
    if "aria-expanded" in button.attributes:
        return True
    return button.parent is not None and button.parent.tag in HEADING_LEVELS


def _is_menu(node: LexborNode) -> bool:
    """Whether an element is mostly links, and holds nothing that marks content."""
    linked_length = sum(len(link.text(strip=True)) for link in node.css("a"))
    if linked_length <= _MENU_LINK_SHARE * len(node.text(strip=True)):
        return False
    return node.css_first("h1, main, article, p") is None


def remove_site_footers(page: LexborHTMLParser) -> None:
    """Removes the footers of a page that marks its main content, unless they hold footnotes."""
    if page.css_first("main, article") is None:
        return
    footers = page.css("body > footer, [role=contentinfo]")
    # From the last, since removing one frees the memory of any within it.
    for footer in reversed(footers):
        if footer.css_first("[role^=doc-], [class*=note]") is None:
            footer.decompose()
