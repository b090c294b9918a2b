"""Works within the lines of Markdown prose: removes markup, and finds tags."""

import html
import re

# Every branch starts with a literal character, which lets the engine skip ahead to the next such
# one. No branch spans lines. `_replacement` goes by the name of the group that matched.
_MARKUP = re.compile(
    r"""
    # inline code, matched so that nothing within it is taken for markup
      ` (?P<code> [^`\n]+ ) `
    # punctuation escaped with a backslash
    | \\ (?P<escaped> [!-/:-@\[-`{-~] )
    # the sign that makes a link into a picture
    | ! (?= \[ [^\[\]\n]* (?:\[|\]\() )
    # [[note#heading|shown words]]
    | \[\[ (?P<wiki> [^\[\]\n]+ ) \]\]
    # [words](address); either part may hold one level of its own brackets
    | \[ (?P<link> (?:[^\[\]\n]++|\[[^\[\]\n]*\])*+ ) \] \( (?:[^()\n]++|\([^()\n]*\))*+ \)
    # HTML tags that part words
    | < (?P<space> /?(?:br|p|div|li|ul|ol|t[rdh]|table|details|summary)(?:[ /][^<>\n]*)?> )
    # HTML tags that do not
    | </?(?:a|img|span|font|b|i|em|strong|sub|sup|kbd|code|center)(?:[ /][^<>\n]*)?>
    # the stars that open or close bold text, but not those of 2 ** 3 or src/**/x
    | \* (?: (?<!\w\*) \*{1,2}(?![ /]) | (?<![ /]\*) \*{1,2}(?![\w/]) )
    # the commonest HTML entities
    | & (?P<entity> amp|lt|gt|quot|nbsp|[mn]dash );
    # an Obsidian callout: > [!warning]
    | > [ ]?\[! (?P<callout> \w+ ) \][+-]?
    # four dashes or more, as under a table's header
    | - (?P<rule> -{3,} )
    """,
    re.VERBOSE,
)
# Three spaces or more after a word, as between a table's columns. Indentation is not matched.
_PADDING = re.compile(r" (?<=\S ) {2,}")
# A quick test for text that might hold a tag.
_POSSIBLE_TAG = re.compile(r"#(?<!\S#)\w")
# A #tag, which must not be all digits. Inline code is matched too, so that it is passed over.
_TAG_OR_CODE = re.compile(r"`[^`\n]+`|(?<!\S)#((?=[\w/-]{0,100}?[^\W\d])[\w/-]+)")


def find_tags(text: str) -> list[str]:
    """The `#tags` in the text, without their sign."""
    if not _POSSIBLE_TAG.search(text):
        return []
    return [tag for tag in _TAG_OR_CODE.findall(text) if tag]


def without_markup(text: str) -> str:
    """The same lines, with just the words that a person sees when the Markdown is displayed."""
    if "   " in text:
        text = _PADDING.sub(" ", text)
    return _MARKUP.sub(_replacement, text)


def _replacement(markup: re.Match[str]) -> str:
    match markup.lastgroup:
        case "escaped":
            return markup["escaped"]
        case "code":
            return markup[0]
        case "link":
            return _MARKUP.sub(_replacement, markup["link"])
        case "wiki":
            return _wiki_link_words(markup["wiki"])
        case "entity":
            return html.unescape(markup[0])
        case "callout":
            return f"> {markup['callout'].capitalize()}:"
        case "space":
            return " "
        case "rule":
            return "---"
        case _:
            return ""


def _wiki_link_words(link: str) -> str:
    """Turns `Trip#Day 1|the plan` into `the plan (Trip Day 1)`."""
    link = link.replace("\\|", "|")  # within a table the bar is escaped
    target, _, shown = link.partition("|")
    target = target.replace("#", " ").strip()
    return f"{shown} ({target})" if shown else target
