"""Key files are not read, and a secret in any other file is withheld."""

import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented import CODES, CORE, KEY_FILES, RANDOM, TOKEN, TOKENS, edge, key_block
from samples import docx, zipped
from samples import run as word_run
from support import HASHING, SHARED, attempt, message, pdf, served, sources, stored_bytes, write

from stackroom import Document
from stackroom.readers import segments
from stackroom.withholding.shapes import WITHHELD, withhold

MANUALS = {
    "how-to-use-recovery-codes.txt": "Print your recovery codes and keep them away from the desk.",
    "recovery_codes.py": "def recovery_codes():\n    return [new() for _ in range(10)]\n",
    "passwords.md": "# Passwords\n\nUse a manager.",
    "credentials.py": "class Credentials:\n    password = None\n",
    "ssh.txt": f"A key file starts with {edge('BEGIN')} and it ends with {edge('END')}.",
    "aws-setup.txt": "Put this into the file in your home folder:\n[default]\n"
    "aws_access_key_id = ID\naws_secret_access_key = KEY\n",
    "cluster.md": "```yaml\nkind: Config\nusers:\n- user:\n    token: abc\n```\n",
    "compose.yaml": "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: ${PASSWORD}\n",
    "schema.json": '{"required": ["user", "password", "url"],\n"title": "Login", "type": "object"}',
    "template.csv": "name,url,username,password\n",
    "resets.csv": "day,password resets\n2026-03-14,7\n",
    "stock.csv": "kind,name,maker,code,page\nlamp,Arc,Lux,LX20345,https://b.example\n",
    "fields.csv": "name,type\nid,int\npassword,varchar\nemail,varchar\n",
    "signing-in.txt": "To get into the portal you need your\nusername, password, and a code. It\n"
    "comes to your phone by text, and then you are in.\n",
    "router.txt": "port | user | password\n22 | admin | on the label\n"
    + "Hold the button until the light turns green.\n" * 30,
    "emergency kit.txt": "torch\nwater\n2 blankets\n",
    "kitchen secrets.txt": "Bread: less yeast\nSoup: more salt\n",
    "家族 secrets.txt": "祖母从来没有告诉过任何人她在1950年去过上海。\n",
    "id_rsa_setup.txt": "Make a key with ssh-keygen, and copy it to the server.",
    "build.properties": "CC=gcc\nSORT_KEY=name\nlabel_password=Password\n",
    "design (1).md": "The second draft.",
}


def test_key_files_are_listed_but_neither_read_nor_stored(folder, home, open_library):
    workbook = openpyxl.Workbook()
    for number in range(2000):
        workbook.active.append([f"Invoice {number}", number, "paid"])
    logins = workbook.create_sheet("Logins")
    for row in (["Site", "User", "Password"], ["Bank", "ann", RANDOM]):
        logins.append(row)
    workbook.save(sheet := io.BytesIO())
    files = KEY_FILES | {"sites.xlsx": sheet.getvalue(), "2fa.pdf": pdf(f"Recovery codes\n{CODES}")}
    write(folder, files | MANUALS | {"old.zip": zipped(KEY_FILES)})
    library = open_library(folder)

    members = [f"old.zip/{name}" for name in KEY_FILES]
    assert library.status().skipped == dict.fromkeys([*files, *members], "key file")
    listing = library.search(path="**", limit=200)
    assert {hit.source for hit in listing} == set(MANUALS) and len(listing.notes) == 1
    assert all("key file" in attempt(library.read, name) for name in [*files, *members])
    assert CORE.encode() not in stored_bytes(home)


def test_only_an_include_that_spells_out_the_name_brings_one_in(folder, open_library):
    names = ["a/logins.csv", "b/logins.csv", "large.csv", "vault.csv", "kubeconfig", ".env.local"]
    write(folder, {name: KEY_FILES.get(name.split("/")[-1], RANDOM) for name in names})
    include = ["a/logins.csv", "large.csv", "kubeconfig", f"{folder}/.env.local", "v*.csv", "b/"]
    library = open_library(folder, include=include)
    assert set(library.status().skipped) == {"b/logins.csv", "vault.csv"}
    assert RANDOM in library.read("a/logins.csv") and RANDOM in library.read(".env.local")
    # The text is cached by now, and another index must judge it for itself.
    assert open_library(folder).status().files == 0


@pytest.mark.parametrize("name", ["logins.csv", "large.csv"])
def test_a_file_that_has_become_a_key_file_is_not_read(folder, open_library, name):
    library = open_library(write(folder, {name: "site,visits\nb.example,7\n"}))
    write(folder, {name: KEY_FILES[name]})
    assert "key file" in attempt(library.read, name)
    assert CORE not in str(library.search("b.example", exact=True))
    assert CORE not in str(library.search("b.example"))


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("frame", ["{}", "KEY={};", '"a\\n{}"', "(see {})", "_{}"])
def test_a_token_is_withheld_whole(token, frame):
    assert withhold(frame.format(token)) == frame.format(WITHHELD)


@pytest.mark.parametrize(
    "frame",
    [
        "postgres://ann:{}@db.example:5432/shop",
        "redis://:{}@localhost",
        "redis://:{}@$HOST/0",
        "postgres://ann:{}@${{DB_HOST}}/shop",
        r"mysql:\/\/root:{}@db",
        "https://{}@git.example/x",
        "jdbc:oracle:thin:ann/{}@db",
        "https://b.example?x=1&amp;token={}",
        "https://b.example/login?user=ann&password={}&next=1",
        "https://hooks.slack.com/services/{}",
        "**Secret access key:** `{}`",
        "curl -H 'Authorization: Bearer {}'",
        "Endpoint=b.example;AccountKey={};",
        'connectionString="Server=db; User Id=sa; Password={}; Encrypt=True"',
        '<add key="Smtp:Password" value="{}" />',
        "<server><username>ann</username><password>{}</password></server>",
        "define( 'DB_PASSWORD', '{}' );",
    ],
)
def test_a_secret_behind_its_label_is_withheld_alone(frame):
    assert withhold(frame.format(RANDOM)) == frame.format(WITHHELD)
    assert withhold(frame.format(WITHHELD)) == frame.format(WITHHELD)


@pytest.mark.parametrize("password", ["p@ss1", "$ecret", "a/b+c=", "9b/c", "(x1", "pä55"])
def test_a_password_in_a_url_may_have_any_sign(password):
    assert withhold(f"mysql://ann:{password}@db/x") == f"mysql://ann:{WITHHELD}@db/x"


@pytest.mark.parametrize(
    "text",
    [
        "postgres://user:password@localhost and https://ann:${TOKEN}@b.example",
        "http://localhost:8080/@ann, ssh://git@b.example:22/x and mailto:ann@b.example",
        f"The task-{RANDOM} has the hash {RANDOM}, and sk-learn is a library.",
        "http://localhost:3000?email=ann@b.example or postgres://db:5432/shop?user=ann@b.example",
        "refresh_token = self.credentials.oauth2_refresh_token",
        '<add key="RequirePassword" value="true" /> <password>${env.PASS}</password>',
        "sessionToken: session.Credentials.SessionToken",
        f"{edge('BEGIN', 'PUBLIC')}\n{RANDOM}\n{edge('END', 'PUBLIC')}",
        MANUALS["ssh.txt"],
    ],
)
def test_what_only_looks_like_a_secret_stays(text):
    assert withhold(text) == text


@pytest.mark.parametrize(
    "written",
    [
        key_block(),
        key_block("RSA PRIVATE").replace("\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1),
        key_block("PGP PRIVATE").replace("KEY", "KEY BLOCK"),
        json.dumps(key_block()),
        key_block().replace("\n", "\n> "),
        key_block().replace("\n", "\n09:14:02 INFO "),
        key_block().replace("\n", " "),
        key_block().rsplit("\n", 2)[0],
    ],
)
def test_a_private_key_is_withheld_however_it_is_written(written):
    text = f"Before.\n{written}\n\nIt reboots on Sundays."
    withheld = withhold(text)
    assert CORE not in withheld and withheld.count("\n") == text.count("\n")
    assert withheld.startswith("Before.\n") and withheld.endswith("\nIt reboots on Sundays.")


PIECES = st.sampled_from([*TOKENS, key_block(), "plain words", "Grüße", "日本", "", "# Title"])


@given(st.lists(PIECES, max_size=8), st.integers(0, 1000))
def test_withholding_keeps_the_lines_wherever_the_text_is_cut(pieces, cut):
    text = "\n".join(pieces)
    whole = withhold(text)
    first, second = text[:cut], text[cut:]
    in_two = withhold(first, after=second) + withhold(second, before=first)
    assert CORE not in whole and withhold(whole) == whole
    assert whole.count("\n") == text.count("\n")
    assert in_two.replace(WITHHELD, "") == whole.replace(WITHHELD, "")


class OwnReader:
    suffixes = (".own",)

    def read(self, data):
        name = data.decode()
        return Document("Some text.", title=name, tags=[name], aliases=[name], links=[name])


def test_no_format_stores_or_shows_a_secret(folder, home, open_library, embedder):
    note = f"---\nurl: https://ann:{RANDOM}@b.example\n---\n# Server {TOKENS[4]}\n\n{key_block()}"
    files = {
        "server.md": f"{note}\n\nIt reboots on Sundays. [Admin](https://b.example?token={RANDOM})",
        "deploy.py": f'def deploy():\n    return "{TOKEN}"\n',
        "hosts.csv": f"host,{TOKEN}\ndb,mysql://ann:{RANDOM}@db\n",
        "page.html": f"<title>{TOKEN}</title><pre>{key_block()}</pre><p>Some text.</p>",
        "slides.pdf": pdf(f"Use {TOKEN} here"),
        "memo.docx": docx(f"<w:p>{word_run(f'Use {TOKEN} here')}</w:p>"),
        "mail.eml": message(TOKEN, {"notes.txt": f"Use {TOKEN} here."}, Subject=TOKEN),
        "a.own": TOKEN,
    }
    write(folder, files | {"all.zip": zipped(files)})
    library = open_library(folder, parts={"readers": [OwnReader()], "embedder": embedder})
    assert library.status().files == 2 * len(files)
    replies = [library.read(name) for name in files] + [library.read("all.zip")]
    replies += [str(library.search(words, 20)) for words in ("server", "use here", "some text")]
    assert CORE not in "".join([*replies, *embedder.texts]) and WITHHELD in replies[0]
    assert CORE.lower().encode() not in stored_bytes(home).lower()
    assert not library.search(CORE, exact=True)
    assert "12: It reboots" in str(library.search("It reboots", exact=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_secret_across_the_segments_of_a_large_file_is_withheld(
    folder, home, open_library, monkeypatch, encoding
):
    monkeypatch.setattr(segments, "LARGEST_WHOLE_FILE", 1000)
    monkeypatch.setattr(segments, "_SEGMENT_BYTES", 700)
    text = f"Start.\n{key_block(lines=25)}\n" + f"x,{TOKEN}," * 60 + "\nThe last line."
    library = open_library(write(folder, {"app.log": text.encode(encoding)}))
    assert "31: The last line." in str(library.search("last line", exact=True))
    stored = stored_bytes(home)
    assert not any(RANDOM[at : at + 8].encode() in stored for at in range(0, 29, 4))


def test_a_key_file_that_is_attached_to_a_mail_is_not_read(folder, home, open_library):
    names = ["credentials (1).json", "logins.csv", "deploy_key", "codes.txt"]
    attached = {name: KEY_FILES[name] for name in names} | {".env": RANDOM, "plan.txt": "Heron."}
    forwarded = message("See below.", {"old.eml": message(attachments=attached)})
    library = open_library(
        write(folder, {"a.eml": message(attachments=attached), "b.eml": forwarded})
    )
    for name in ("a.eml", "b.eml"):
        reply = library.read(name)
        assert reply.count("[Not read: key file]") == 5 and "Heron." in reply
    assert CORE.encode() not in stored_bytes(home)


def test_no_secret_comes_back_from_real_documents_over_mcp(folder):
    corpus = SHARED / "corpora/llama-cpp-docs"
    if not corpus.exists():
        pytest.skip("needs the public documents")
    write(folder, {f.relative_to(corpus): f.read_bytes() for f in corpus.rglob("*") if f.is_file()})
    build = (folder / "docs/build.md").read_text("utf-8")
    write(folder, KEY_FILES | {"docs/build.md": f"{key_block()}\nCI uses {TOKEN}.\n{build}"})
    with served(folder, *HASHING) as session:
        session.call("reindex")
        replies = [session.search(query) for query in ("CI uses", "password ann", "private key")]
        replies += [session.call("read", source=source) for source in ("docs/build.md", "/")]
        replies += [session.call("read", fails=True, source=source) for source in KEY_FILES]
        assert "docs/build.md" in sources(session.search("build with CUDA"))
        assert not sources(session.search(CORE, exact=True))
    assert CORE not in "".join(replies) and f"CI uses {WITHHELD}." in "".join(replies)
