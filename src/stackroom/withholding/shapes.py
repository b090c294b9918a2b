"""Finds secrets by their shape: private keys, tokens of well-known services, passwords in URLs.

All indexed text passes through here, so the shapes are joined into one expression for RE2, which
reads it once and in linear time. docs/benchmarks.md says why no scanner's rule set is used.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import re2

WITHHELD = "[Secret withheld]"

# Each matches a whole token. Markdown may have a backslash before an underscore.
_TOKENS = {
    "1Password": r"ops\\?_eyJ[\w+/=-]{100,}|A3-[A-Z\d]{6}(?:-[A-Z\d]{5,6}){5}\b",
    "age": r"AGE-SECRET-KEY-1[A-Z\d]{50,}",
    "Anthropic, OpenAI and others": r"sk-(?:ant|proj|svcacct|admin|or)-[\w\\-]{30,}|sk-\w{32,}",
    "Atlassian": r"ATATT3[\w\\=-]{100,}",
    "AWS": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b",
    "Databricks": r"dapi[a-f\d]{32}",
    "DigitalOcean": r"do[opr]\\?_v1\\?_[a-f\d]{64}",
    "Docker": r"dckr\\?_[op]at\\?_[\w\\-]{20,}",
    "Doppler": r"dp\.(?:pt|st|ct|sa)\.[\w.-]{40,}",
    "GitHub": r"gh[opusr]\\?_[A-Za-z\d]{30,}|github\\?_pat\\?_[\w\\]{30,}",
    "GitLab": r"gl(?:pat|dt|rt|ptt|ft|oas|cbt|soat|agent)-[\w\\.-]{19,}\w",
    "Google": r"AIza[\w\\-]{35,}|GOCSPX-[\w\\-]{24,}|ya29\.[\w\\.-]{30,}\w|1//0[\w\\-]{40,}",
    "Grafana": r"gl(?:sa|c)\\?_[\w\\+/=]{32,}",
    "Groq, Perplexity, Replicate, xAI": r"(?:gsk\\?_|pplx-|r8\\?_|xai-)[A-Za-z\d]{35,}",
    "HashiCorp": r"hv[sb]\.[\w\\-]{24,}|[A-Za-z\d]{14}\.atlasv1\.[\w=-]{60,}",
    "Hugging Face": r"hf\\?_[A-Za-z\d]{30,}",
    "JSON Web Token": r"eyJ[\w\\-]{8,}\.eyJ[\w\\-]{8,}\.[\w\\-]{10,}",
    "Linear, Notion": r"(?:lin\\?_api|ntn|secret)\\?_[A-Za-z\d]{40,}",
    "Mailchimp, Mailgun": r"[a-f\d]{32}-us\d\d?\b|key-[a-f\d]{32}\b",
    "npm": r"npm\\?_[A-Za-z\d]{36,}",
    "Postman": r"PMAK-[a-f\d-]{50,}",
    "PyPI": r"pypi-AgE[\w\\-]{30,}",
    "RubyGems": r"rubygems\\?_[a-f\d]{48}",
    "SendGrid": r"SG\.[\w\\-]{20,}\.[\w\\-]{30,}",
    "Sentry": r"sntry[su]\\?_[\w\\+/=]{50,}",
    "Shopify": r"shp(?:at|ca|pa|ss)\\?_[a-fA-F\d]{32}",
    "Slack": r"(?:xox[abeoprs]|xapp)-\d[A-Za-z\d-]{15,}",
    "Square": r"sq0(?:atp|csp)-[\w\\-]{22,}",
    "Stripe": r"(?:[sr]k\\?_(?:live|test)|whsec)\\?_[A-Za-z\d]{20,}",
    "Supabase": r"sbp\\?_[a-f\d]{40}|sb\\?_secret\\?_[\w\\-]{20,}",
    "Tailscale": r"tskey-[a-z]+-[\w-]{20,}",
    "Telegram": r"(?:bot)?\d{8,10}:AA[\w\\-]{33,}",
    "Twilio": r"SK[a-f\d]{32}\b",
}
_IS = r"""[\\"'*` \t]{0,4}[:=|][\\"'*` \t]{0,6}"""  # between a name and its value, with any markup
# Each has one group, the secret, behind something that says what it is.
_LABELLED = (
    r""":\\?/\\?/[^\s:/?#"'<>\[\]]*:([^\s/"'<>`]+)@[\w\[${%<]""",
    r"""(?:sql|postgres|db|rediss?|amqps?)(?:\+\w+)?://[\w.-]*:([^\s/@"']*/[^\s@"']*)@[\w${]""",
    r"""jdbc:oracle:\w+:\w+/([^\s@"']+)@""",
    r"https?://([A-Za-z\d]{32,})@\w",
    r"""[?&;](?i:password|passwd|pwd)=([^\s&;"'<>`)]+)""",
    # The settings of programs: a connection string, XML, and PHP's constants.
    r"""; +(?:Password|Pwd|PWD)=([^\s;"'<>`]+)""",
    r"""(?i:(?:key|name)="[\w.:-]*(?:password|secret)" +value)="([^"\n]+)\"""",
    r"<(?i:\w*password)>([^\s<]+)</",
    r"""define\( *["']\w*(?:PASSWORD|SECRET|AUTH_KEY|_SALT)["'], *["']([^\n"']+)["']""",
    r"[?&;](?i:(?:access_|auth_|private_)?token|api_?key|(?:client_)?secret|sig|x-amz-signature)"
    r"=([\w%+/=.~-]{15,}[\w=])",
    r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{24,})",
    r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{30,})",
    rf"(?i:secret[\\_ -]*access[\\_ -]*key|aws[\\_]*secret[\\_]*key){_IS}([A-Za-z\d+/]{{30,}})",
    rf"(?i:session[\\_]*token|auth[\\_]*token|refresh[\\_]*token){_IS}([\w+/=.-]{{30,}})",
    rf"(?:(?:Account|SharedAccess|Private|Preshared)Key|client-key-data){_IS}([A-Za-z\d+/]{{30,}}=*)",
    r"(?:Unseal|Recovery) Key \d+: ([A-Za-z\d+/]{40,}=*)",
    rf"(?i:authorization){_IS}(?i:bearer|basic|token) ([\w+/=.~-]{{19,}}[\w=])",
)
# What manuals, templates and programs write in the place of a secret, and our own mark.
_STAND_IN = re.compile(
    rb"""\$?\{.*\} | \$\(.* | \$[A-Z_]+ | \[[A-Za-z_-]+\] | \[Secret | %s | %\(\w+\)s | %\w+%
    | (?i:true|false|string) | [*.xX]+ | (?i:(my|your)?[_-]?(password|passwd|pass|pwd))
    | (?=.{30})[A-Za-z_]+(\.[A-Za-z_]+(\d\d?[a-z_]*)?)+  # an attribute in code
    | \d{2,5}[/?\#].*=.*  # a port, and then a query that holds an address
    """,
    re.VERBOSE,
)
_KEY_START = (
    r"-{4,5} ?BEGIN (?:[A-Z\d ]*PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-{4,5}"
    r"|Private-Lines: \d+"
)
_NEXT_EDGE = re.compile(rb"-{4,5} ?(?:BEGIN|(END)) [\w ]+-{4,5}|(Private-MAC): *\w+")
_KEY_DATA = re.compile(rb"[A-Za-z\d+/]{32}|\A[\s\\n]*[A-Za-z\d+/=]{8,}[\s\\n]*\Z")
# The data of a key whose end is cut off: perhaps some headers, and then long runs of base64.
_UNFINISHED_KEY = re.compile(
    rb"(?:\W*[A-Z][\w-]+: .*)*+(?:(?:\\[nr]|[^A-Za-z\d+/]){0,40}+[A-Za-z\d+/]{20,}+=*)+"
)
LONGEST_SECRET = 16_000  # bytes; a key of 16,384 bits has about 13,000


def _compiled(expression: str) -> re2._Regexp:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # the shapes are ASCII, so bytes will do
    options.max_mem = 32 << 20
    return re2.compile(expression.encode(), options)


_ANY_TOKEN = "|".join(_TOKENS.values())
# A token starts a word, which may follow an escape such as `\n` or `%20`, or Markdown's `_`.
_SHAPES = _compiled(
    "|".join([f"({_KEY_START})", rf"(?:\b|_|\\[nt]|%[\dA-F]{{2}})({_ANY_TOKEN})", *_LABELLED])
)
_KEY_GROUP = 1


class _Span(NamedTuple):
    start: int
    end: int


def withhold(text: str, before: str = "", after: str = "") -> str:
    """The text with a mark in place of each secret, and with as many lines as it had.

    For a piece of a longer text, `before` and `after` are what surrounds it, since a secret may
    lie across its edge.
    """
    parts = [part.encode(errors="surrogatepass") for part in (before, text, after)]
    data = b"".join(parts)
    position, end = len(parts[0]), len(data) - len(parts[2])
    pieces = []
    for secret in _secrets_in(data):
        if secret.end > position and secret.start < end:
            start, stop = max(secret.start, position), min(secret.end, end)
            line_breaks = b"\n" * data.count(b"\n", start, stop)
            pieces += [data[position:start], WITHHELD.encode(), line_breaks]
            position = stop
    if not pieces:
        return text
    return b"".join([*pieces, data[position:end]]).decode(errors="surrogatepass")


def secrets_in(text: str) -> list[str]:
    data = text.encode(errors="replace")
    return [data[start:end].decode(errors="replace") for start, end in _secrets_in(data)]


def _secrets_in(data: bytes) -> Iterator[_Span]:
    position = 0
    while found := _SHAPES.search(data, position):
        group = found.lastindex
        start, position = found.span(group)
        if group == _KEY_GROUP:
            end = _end_of_key(data, position)
            if end is not None:
                position = end
                yield _Span(start, end)
        elif not _STAND_IN.fullmatch(found[group]):
            yield _Span(start, position)


def _end_of_key(data: bytes, start: int) -> int | None:
    """Where the key whose data starts here ends. None if a text only mentions its first line."""
    edge = _NEXT_EDGE.search(data, start, start + LONGEST_SECRET)
    is_closed = edge is not None and edge.lastindex is not None
    if edge and is_closed and _KEY_DATA.search(data[start : edge.start()]):
        return edge.end()
    unfinished = _UNFINISHED_KEY.match(data, start, start + LONGEST_SECRET)
    return unfinished.end() if unfinished else None
