"""Tells a key file, which is one that exists to hold secrets, by its name or by its content.

A manual about keys has the same words as a key file, but it has them in sentences. So content
counts only in a file that is not made of those.
"""

import csv
import re
from collections.abc import Iterator

from stackroom.withholding.shapes import WITHHELD

OPENING_LENGTH = 16_000  # characters; what a file is shows in its opening

# What file managers, browsers, sync programs and people add to the name of a copy.
_MARK_OF_A_COPY = re.compile(
    r"""^(copy|kopie|copie|copia)(\ \(\d+\))?\ (of|von|de|di|van)[ ]
    | \ ?\([^()]*\)
    | ([\ _-]+(copy|kopie|copie|copia|backup|old|\d+)|\.sync-conflict-[\w-]+)+(?=\.|$)
    | (\.(bak|old|orig|save|backup|txt|\d+))+$""",
    re.VERBOSE,
)
_NAME_OF_A_KEY_FILE = re.compile(
    r"""id_(rsa|dsa|ecdsa|ed25519)(_sk)?
    | .*\.(key|p8|p12|pfx|ppk|jks|keystore|gpg|env|ovpn|tfstate|tfvars|kubeconfig)
    | .*\.(secrets?|token|password|credentials|har)
    | .*\.(kdbx?|1pux|1pif|psafe3|keychain|keychain-db)
    | (?!(cacert|ca|ca-bundle|cert|chain|fullchain|roots|.*[._-]pub(lic)?)\.pem$) .*\.pem
    | \.env(\..*)? | \.envrc | [._]netrc | \.(pgpass|pypirc|npmrc|htpasswd|git-credentials)
    | credentials(\.json)? | client_secret.*\.json | kubeconfig(\.ya?ml)? | clouds\.ya?ml
    | secrets(\.[\w-]+)?\.(json|ya?ml|toml)""",
    re.VERBOSE | re.DOTALL,
)
_END_OF_A_NAME = r"(?=([\W_]+(export|backup|list|\d+))*(\.\w+)?$)"
_NAME_FOR_PASSWORDS = re.compile(rf"(^|[\W_])pass(words|wörter|phrase){_END_OF_A_NAME}")
# These words have everyday meanings too, so the file must also hold something like a password.
_TELLING_NAME = re.compile(
    rf"(^|[\W_])(credentials|secrets?|password|token|(api|access|secret)[\W_]?keys?){_END_OF_A_NAME}"
)
_NAME_OF_A_NOTE = re.compile(r"\.(md|docx?|odt|rtf|html?|pdf)$")
_NAME_OF_A_PHRASE = re.compile(r"(recovery|seed)[\W_]?(phrase|words)")
_LONGEST_PHRASE = 500  # characters
# A word with both letters and digits. Those with a dot or a slash are addresses and versions.
_LIKE_A_PASSWORD = re.compile(
    r"(?<![\w./-])(?=[\w!#$%&*+-]*[^\W\d_])(?=[\w!#$%&*+-]*\d)[\w!#$%&*+-]{6,200}+(?!\.\w)"
)
_RECOVERY_WORDS = ("recovery", "backup", "back-up", "2fa", "emergency", "wiederherstellungs")
_RECOVERY = re.compile(rf"({'|'.join(_RECOVERY_WORDS)})[\W_]?(codes?|key|kit|phrase)")
# A line with nothing but codes, each perhaps behind a number or a bullet.
_LINE_OF_CODES = re.compile(
    r"^(?=.*\d)\W*+(?:(?:\d\d?[.)][ |]*)?[A-Za-z\d]{4,}+(?:-[A-Za-z\d]{3,}+)*+[ \t|,☐☒]*+){1,8}$",
    re.MULTILINE,
)
_CODE = re.compile(r"\b(?=[A-Za-z]*\d)(?!(?:19|20)\d\d\b)[A-Za-z\d]{4,}")
_FEWEST_CODES = 6
_LONGEST_SHEET_OF_CODES = 2500  # characters
_SHARE_OF_CODE_LINES = 0.2

_PASSWORD_COLUMN = re.compile(
    r"password|passwd|pwd|secret access key|passwort|kennwort|mot de passe"
    r"|contraseña|senha|wachtwoord|hasło|lösenord|пароль|密码|パスワード"
)
_LOGIN_COLUMNS = {"user", "username", "user name", "login", "email", "url", "site", "website"}
_TRIMMINGS_OF_A_COLUMN = re.compile(r"^ *(login[ _]|user[ _]?)?|( \(.*\))?[ :*]*$")
_MOST_ROWS_LOOKED_AT = 500
_TOP_OF_A_NOTE = 1000  # characters
_SIGN_OF_OTHER_DATA = re.compile(r"[{}\[\]=<]|: ")
_CELL_EDGE = re.compile(r"[,;\t](?=[^\s\d])")  # in prose, a space or a digit follows a comma
_SEPARATORS = ",;\t|"

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")
_COMMENT = re.compile(r"^[ \t]*(#|;|//).*", re.MULTILINE)
# A line that has five words, or ten Chinese or Japanese signs, before any value could start.
_SENTENCE = re.compile(
    r"^[^\n\"<=:|,;\t：]*?((\b[^\W\d_]+ ){4}[^\W\d_]|[\u3040-\u9fff]{10})", re.MULTILINE
)

# After a name: a value that is no blank, variable or template, and one that looks random.
_VALUE = r"""["']?[ \t]*[:=][ \t]*["']?(?!null\b|true\b|false\b)(\[secret|[^\s"'$<{\[!,])"""
_RANDOM_VALUE = r"""["']?[ \t]*[:=][ \t]*["']?(\[secret|(?=[^\s"']*\d)[\w+/=.~-]{16})"""
# A row of Keeper's export, which has no header: folder, title, login and password.
_ROW_OF_A_LOGIN = r"([^,\n]*,){3}(?=[^,\s]*\d)(?=[^,\s]*[a-z])[^,\s]{6,},"
_IS_SHORT = r"\A(?s:.{0,6000})\Z"
# A kind of key file has all of its signs. They see its text in lower case, with secrets withheld.
_KINDS = {
    "Bitwarden": (r'"encrypted" *: *(true|false)', r'"(items|folders|enckeyvalidation\w+)" *:'),
    "1Password": (r'"designation" *: *"password"',),
    "Proton Pass": (r'"vaults" *:', r'"password" *:'),
    "Enpass": (r'"template_type" *:', r'"type" *: *"password"'),
    "Keeper": (rf"\A{_ROW_OF_A_LOGIN}", rf'^{_ROW_OF_A_LOGIN}"?https?://'),
    "Firefox": (r'"encryptedpassword" *: *"m',),
    "KeePass": (r"<(keepassfile|pwlist|!doctype keepassx)",),
    "a list of logins": (
        r'\A\s*(\{(?s:.{0,200}?))?\[\s*\{[^{}]*"password" *: *"[^"]',
        r'"(url|uri|login_url|origin|hostname|website|domain|title)" *:',
        r'"(username|login|email)" *:',
    ),
    "logins as text": (r"^(website name|url):", r"^(login|user ?name):", rf"^password{_VALUE}"),
    "a service's token": (r"\A\s*\{[^{}]{0,400}\}\s*\Z", rf'("key|secret|token){_RANDOM_VALUE}'),
    "an authenticator": (r'"issuer" *:', rf'"secret{_RANDOM_VALUE}'),
    "an authenticator's links": (r"\A\s*otpauth(-migration)?://",),
    "AWS": (rf'"secretaccesskey{_RANDOM_VALUE}', _IS_SHORT),
    "Google": (r'"type" *: *"service_account"', rf'"private_key{_VALUE}'),
    "OAuth": (rf'"(client_?secret|refresh_?token|access_?token){_RANDOM_VALUE}', _IS_SHORT),
    "Azure": (r'"appid" *:', r'"tenant" *:', rf'"password{_VALUE}'),
    "Docker": (r'"auths" *:', rf'"(auth|identitytoken){_VALUE}'),
    "Terraform": (r'"terraform_version" *:', r'"lineage" *:'),
    "Postman": (r'"_postman_variable_scope" *:',),
    "a JSON Web Key": (r'"kty" *:', rf'"[dk]{_RANDOM_VALUE}'),
    "a wallet": (r'"ciphertext" *: *"[\da-f]{32}', r'"kdf" *:'),
    "a cluster's access": (r'kind"?: *"?config\b', rf"\b(token|client-key-data|password){_VALUE}"),
    "access to many clusters": (r'^ *"?clusters"?:', r"certificate-authority-data"),
    "a cluster's secret": (r'kind"?: *"?secret\b', r'^ {0,4}"?(data|stringdata)"?:'),
    "Ansible": (r"\A\$ansible_vault;",),
    "a cloud's command": (rf"secret_(access_)?key{_VALUE}", r"^(aws_)?access_key(_id)? *="),
    "rclone": (r"\A\s*\[.+\]\s+type = ", rf"^(token|pass|password|key){_VALUE}"),
    "a login in a section": (r"\[(pypi|client|wifi-security)\]", rf"^(password|psk){_VALUE}"),
    "npm": (rf":_(authtoken|password){_VALUE}", r"^//"),
    "netrc": (r"machine +\S+\s+login +\S+\s+password +\S",),
    "git": (r"\A(\s*https?://[^\s:]+:\[secret withheld\]@\S+)+\s*\Z",),
    "variables": (
        r"\A(\s*+(#.*+|(export )?\w+=.*+))+\s*+\Z",
        rf"^(export )?\w*((secret|password|token)(?!=password$){_VALUE}|key{_RANDOM_VALUE})",
    ),
    "WireGuard": (r"\[interface\]", rf"^privatekey{_VALUE}"),
    "OpenVPN": (r"<(key|tls-auth|tls-crypt|secret|auth-user-pass)>\s*$", r"^(remote|dev) "),
    "PuTTY": (r"\Aputty-user-key-file-",),
    "a key with its attributes": (r"\Abag attributes", r"\[secret withheld\]"),
    "Wi-Fi": (r"<keymaterial>[^<]",),
    "wpa_supplicant": (rf"network=\{{[^}}]*psk{_VALUE}",),
    "FileZilla": (r"<filezilla3", r"<pass[ >]"),
}


def is_key_file_name(name: str) -> bool:
    """Whether the name settles it, so that the file need not be opened."""
    name = name.lower()
    if _NAME_OF_A_KEY_FILE.fullmatch(name):
        return True
    original = _MARK_OF_A_COPY.sub("", name)
    return original != name and _NAME_OF_A_KEY_FILE.fullmatch(original) is not None


def is_key_file_content(name: str, text: str, may_be_data: bool) -> bool:
    """`text` has had its secrets withheld. `may_be_data` is false for notes, code and the like."""
    opening = text[:OPENING_LENGTH]
    name = name.lower()
    if _is_a_sheet_of_codes(name, opening):
        return True
    if _is_named_for_secrets(name, opening, may_be_data) or _has_passwords(text, may_be_data):
        return not _is_prose(opening)
    if not may_be_data:
        return False
    if _is_just_a_key(opening):
        return True
    return _is_of_a_kind(opening.lower()) and _count_sentences(opening) == 0


def _is_named_for_secrets(name: str, text: str, may_be_data: bool) -> bool:
    if not may_be_data and "pass" not in name:  # most notes, which are quicker to tell this way
        return False
    name = _MARK_OF_A_COPY.sub("", name)
    if may_be_data and _NAME_FOR_PASSWORDS.search(name):
        return True
    if may_be_data:
        is_telling = _TELLING_NAME.search(name) or _RECOVERY.search(name)
    else:
        is_telling = _NAME_FOR_PASSWORDS.search(name) and _NAME_OF_A_NOTE.search(name)
    return bool(is_telling and (WITHHELD in text or _LIKE_A_PASSWORD.search(text)))


def _is_a_sheet_of_codes(name: str, text: str) -> bool:
    """As a service gives for getting into an account without its second factor."""
    if len(text) <= _LONGEST_PHRASE and _NAME_OF_A_PHRASE.search(name):
        return re.search(r"(?:[a-z]{3,8}[\s\d.)]+){11}[a-z]{3}", text) is not None
    if len(text) > _LONGEST_SHEET_OF_CODES:
        return False
    lowered = f"{name}\n{text}".lower()
    is_worth_a_look = any(word in lowered for word in _RECOVERY_WORDS)  # quicker than the search
    if not is_worth_a_look or not _RECOVERY.search(lowered):
        return False
    code_lines = _LINE_OF_CODES.findall(text)
    has_enough_codes = len(_CODE.findall(" ".join(code_lines))) >= _FEWEST_CODES
    return has_enough_codes and len(code_lines) >= _SHARE_OF_CODE_LINES * _count_filled_lines(text)


def _has_passwords(text: str, may_be_data: bool) -> bool:
    """Whether the text has a table with a column of passwords.

    In a note, the table must be near the top, and one of its cells must look like a password.
    """
    if may_be_data:
        return any(_cells_of_passwords(text, _SEPARATORS))
    top = text[:_TOP_OF_A_NOTE]
    return "\n|" in top and any(map(_LIKE_A_PASSWORD.match, _cells_of_passwords(top, "|")))


def _cells_of_passwords(text: str, separators: str) -> Iterator[str]:
    """Those below a header that names passwords.

    A header is fuller than the line above it, or else names logins too, as on a later sheet.
    """
    text = text.lower().replace("\0", "")
    lines = ["", *text.split("\n")] if _PASSWORD_COLUMN.search(text) else []
    for number, line in enumerate(lines):
        if not _PASSWORD_COLUMN.search(line) or _SIGN_OF_OTHER_DATA.search(line):
            continue
        separator = max(separators, key=line.count)
        above = _cells(lines[number - 1], separator)
        written = _cells(line, separator)
        header = [_TRIMMINGS_OF_A_COLUMN.sub("", name) for name in written]
        columns = [at for at, name in enumerate(header) if _PASSWORD_COLUMN.fullmatch(name)]
        is_fuller = sum(map(bool, header)) > max(sum(map(bool, above)), 1)
        if columns and (is_fuller or not _LOGIN_COLUMNS.isdisjoint(written)):
            for below in lines[number + 1 : number + _MOST_ROWS_LOOKED_AT]:
                row = _cells(below, separator)
                yield from (row[at] for at in columns if len(row) > max(at, 1))


def _cells(line: str, separator: str) -> list[str]:
    rows = csv.reader([line[:OPENING_LENGTH]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(rows, [])]


def _is_just_a_key(text: str) -> bool:
    """Whether nothing is left beside its secrets but comments and certificates."""
    if WITHHELD not in text:
        return False
    return not _COMMENT.sub("", _CERTIFICATE.sub("", text)).replace(WITHHELD, "").strip()


def _is_of_a_kind(text: str) -> bool:
    return any(
        all(re.search(sign, text, re.MULTILINE) for sign in signs) for signs in _KINDS.values()
    )


def _is_prose(text: str) -> bool:
    """Whether over a third of its lines are sentences. A list of passwords has a remark or two."""
    return 3 * _count_sentences(text) > _count_filled_lines(_COMMENT.sub("", text))


def _count_filled_lines(text: str) -> int:
    return sum(1 for line in text.split("\n") if line.strip())


def _count_sentences(text: str) -> int:
    """How many lines start with a sentence, leaving out comments and the rows of tables."""
    lines = _COMMENT.sub("", text).split("\n")
    return sum(1 for line in lines if _SENTENCE.match(line) and len(_CELL_EDGE.findall(line)) < 2)
