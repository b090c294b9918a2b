"""A pattern that hides works however and whenever it is written, and leaves no trace."""

import os
import random
import shutil
import subprocess
import time
import unicodedata

import pytest
from samples import zipped
from support import (
    HASHING,
    attempt,
    eventually,
    linux_only,
    mailbox,
    message,
    needs_links,
    run,
    served,
    sources,
    stored_bytes,
    write,
)

from stackroom import Library, Settings, SettingsError

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
PRIVATE = "zebraprivate"


def listed(library):
    return {hit.source for hit in library.search(path="**", limit=200)}


def all_it_says(library, *sources_to_read):
    """The replies of every tool and filter."""
    requests = [
        {"query": f"{PRIVATE} heron"},
        {"query": f'"{PRIVATE}"'},
        {"query": PRIVATE, "exact": True},
        {"query": "diary"},
        {"path": "**", "limit": 200},
        {"path": "Pers*"},
        {"tag": "mood"},
        {"property": "mood=low"},
        {"since": "2000"},
        {"date": "2020"},
        {"links_to": "open"},
    ]
    replies = [attempt(library.search, **request) for request in requests]
    replies += [attempt(library.read, source) for source in ("/", "open.md", *sources_to_read)]
    said_of_the_query = f'No indexed text holds "{PRIVATE}"'
    return [*(each.replace(said_of_the_query, "") for each in replies), str(library.status())]


def spellings(rng, root, printed_prefix):
    """A random way to write the folder `my/Persönlich [old]`."""
    name = "Persönlich [old]"
    name = rng.choice([name, name.upper(), name.lower(), "Pers*", r"Persönlich \[old\]"])
    name = unicodedata.normalize(rng.choice(["NFC", "NFD"]), name)
    name = rng.choice([name, name, f"{{letters,{name}}}"])
    home = f"~/{root.name}"
    starts = [root.as_posix(), home, f"$HOME/{root.name}", ".", "", "**", printed_prefix]
    start = rng.choice(starts[:3] if printed_prefix is None else starts)
    path = f"{start}/my/{name}" + rng.choice(["", "/", "/**"])
    return path if "\\" in path else rng.choice([path, path, path.replace("/", "\\"), f'"{path}"'])


@pytest.mark.parametrize("way", ["exclude", "ignore file", "scope", "team"])
def test_every_spelling_of_a_pattern_hides_the_same_files(tmp_path, open_library, way):
    root, other = tmp_path / "user/docs", write(tmp_path / "other", {"b.md": "An egret."})
    hidden = unicodedata.normalize("NFD", "my/Persönlich [old]")
    diary = f"---\nmood: low\ndate: 2020-01-02\n---\n#mood {PRIVATE} heron [[open]]"
    write(root, {"open.md": "A heron.", "my/plain.md": "A stork.", ".stackroomignore": ""})
    (root / hidden).mkdir()
    to_read = [f"docs/{hidden}/{name}" for name in ("diary.md", "", "bad.pdf", "a.zip/in.md")]

    def replies(pattern):
        settings = {
            "exclude": {"exclude": [pattern]},
            "ignore file": {},
            "scope": {"scopes": {"s": {"exclude": [pattern]}}, "scope": "s"},
            "team": {"teams": {"t": [pattern]}},
        }[way]
        if way == "ignore file":
            encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
            (root / ".stackroomignore").write_bytes(f"# Mine\r\n{pattern}\r\n".encode(encoding))
        with open_library(root, other, **settings) as library:
            return all_it_says(library, *to_read)

    rng = random.Random(way)
    without = replies(f"{root.as_posix()}/{hidden}")
    write(root / hidden, {"diary.md": diary, "bad.pdf": "junk", "a.zip": zipped({"in.md": diary})})
    patterns = [
        spellings(rng, root, None if way in ("scope", "team") else "docs") for _ in range(25)
    ]
    for pattern in patterns:
        if way in ("exclude", "ignore file") or os.path.isabs(os.path.expanduser(pattern)):
            assert replies(pattern) == without, pattern
    assert "docs/open.md" in without[0] and "docs/my/plain.md" in without[4]


WORDS = """walrus heron egret stork otter marten badger ferret osprey plover curlew bittern
    Wasserrechnung Rechnung und der die nicht""".split()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("way", ["team", "new rule", "new rule and a scan"])
def test_replies_are_the_same_whether_hidden_files_exist_or_not(tmp_path, open_library, way, seed):
    rng = random.Random(seed)

    def note(words, longest):
        sentences = (" ".join(rng.choices(words, k=rng.randint(3, 30))) for _ in range(longest))
        return ".\n\n".join(list(sentences)[: rng.randint(1, longest)])

    shown = {f"{n}.md": note(WORDS[:10], 12) for n in range(60)}
    hidden = {
        f"hr/{n}.md": note([*WORDS[5:], "redundancy"], rng.choice([1, 60])) for n in range(60)
    }
    queries = [" ".join(rng.choices([*WORDS, "redundancy", "redundancu"], k=3)) for _ in range(20)]
    queries += ["bittern", "rechnung", '"curlew bittern"', '"walrus heron" stork']

    def replies(files):
        root = write(tmp_path / f"with {len(files)}", files)
        (root / "hr").mkdir(exist_ok=True)
        library = open_library(root, teams={"hr": [f"{root}/hr"]} if way == "team" else {})
        write(root, {".stackroomignore": "" if way == "team" else "hr"})
        if way != "new rule":
            library.reindex()
        time.sleep(1 if way == "new rule" else 0)
        return [str(library.search(query, 10)) for query in queries]

    assert replies(shown | hidden) == replies(shown)


@pytest.mark.parametrize("way", ["exclude", "ignore file", "team"])
def test_an_attachment_is_hidden_as_the_file_would_be(folder, home, open_library, way):
    attached = {"plan.txt": "The heron nests.", "Salaries.csv": f"who,pay\n{PRIVATE},heron\n"}
    forwarded = message("See this heron.", {"first.eml": message(attachments=attached)})
    write(folder, {"a.eml": message(attachments=attached), "In.mbox": mailbox(forwarded)})
    settings = {
        "exclude": {"exclude": ["salaries.csv"]},
        "team": {"teams": {"hr": [f"{folder}/**/sal*"]}},
    }
    library = open_library(folder, **settings.get(way, {}))
    if way == "ignore file":
        assert PRIVATE in library.read("a.eml")
        write(folder, {".stackroomignore": "salaries.csv"})
        eventually(lambda: PRIVATE not in library.read("a.eml"))

    mails = listed(library)
    replies = [*all_it_says(library, *mails), str(library.search("pay", path="a.eml"))]
    assert len(mails) == 2 and not any(PRIVATE in each or "Salaries" in each for each in replies)
    assert library.search("heron", exact=True).notes[-1] == "3 matches in 2 files."
    assert len(library.search('"heron nests"')) == 2
    assert "Note" not in str(library.status())
    if way == "team":
        assert PRIVATE in str(open_library(folder, team="hr", **settings[way]).search("pay"))


def test_an_excluded_attachment_is_not_embedded(folder, open_library, embedder):
    write(folder, {"a.eml": message(attachments={"salaries.csv": PRIVATE})})
    open_library(folder, exclude=["*.csv"], parts={"embedder": embedder})
    assert "As promised" in str(embedder.texts) and PRIVATE not in str(embedder.texts)


def test_a_pattern_for_the_searched_folder_hides_it_but_its_bare_name_does_not(notes, open_library):
    assert open_library(notes, exclude=[str(notes.parent)]).status().files == 0
    assert open_library(notes, exclude=[notes.name, notes.parent.name]).status().files == 4


@needs_links
def test_an_exclude_through_a_link_still_hides(notes, open_library):
    (notes.parent / "shortcut").symlink_to(notes)
    assert open_library(notes, exclude=[f"{notes.parent}/shortcut/home"]).status().files == 2


def test_an_exclude_in_a_variable_keeps_its_braces(notes, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXCLUDE", "{home,ops}/, *.log")
    with Library(Settings.load(folders=[notes], embedder="hashing")) as library:
        assert library.reindex().files == 1


def test_a_pattern_with_too_many_alternatives_is_refused(notes, open_library):
    with pytest.raises(SettingsError, match="alternatives"):
        open_library(notes, exclude=["{a,b}" * 9])


def test_no_rule_of_gits_brings_back_what_the_owner_hid(folder, open_library):
    files = {".stackroomignore": "*.csv", "repo/.gitignore": "!*.csv", "repo/pay.csv": "a,b"}
    assert listed(open_library(write(folder, files | {"a.md": "A."}))) == {"a.md"}


@pytest.mark.parametrize("file", [".gitignore", ".stackroomignore"])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Persönlich", "cp850"), ("日記", "shift_jis"), ("Дневник", "cp1251"), ("日记", "utf-8")],
)
def test_an_ignore_file_hides_in_any_encoding(folder, open_library, file, name, encoding):
    rules = "# café\n".encode("cp1252") + f"{name}/".encode(encoding)
    files = {f"{name}/a.md": "A.", "private/b.md": "B.", file: rules}
    assert listed(open_library(write(folder, files))) == {"private/b.md"}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("diary", "{name}/diary"),
        ("diary", "**/{name}/diary/**"),
        ("diary", "diary/  # my own"),
        ("my diary", "{url}/my%20diary"),
        ("!Important", "!Important/"),
        ("#inbox", "#inbox/"),
    ],
)
def test_a_line_that_git_would_read_otherwise_still_hides(folder, open_library, name, line):
    rules = f"**/{folder.name}/**\n" + line.format(name=folder.name, url=folder.as_uri())
    write(folder, {f"{name}/a.md": "A.", "b.md": "B.", ".stackroomignore": rules})
    assert listed(open_library(folder)) == {"b.md"}


def test_no_wildcard_brings_back_what_the_owner_hid(notes, open_library):
    write(notes, {".stackroomignore": "home/\nlate.md"})
    assert listed(open_library(notes, include=["**/*.md"])) == {"ops/incident.md"}
    assert listed(open_library(notes, include=["home/*.md"])) == {
        "ops/incident.md",
        "home/bread.md",
    }


@needs_links
def test_an_ignore_file_may_be_a_link_but_not_a_broken_one(notes, tmp_path, open_library):
    library = open_library(notes)
    (notes / "home/.stackroomignore").symlink_to(tmp_path / "list")
    eventually(lambda: "cannot be read" in attempt(library.read, "home/bread.md"))
    (notes / "home/.stackroomignore").unlink()
    eventually(lambda: "cannot be read" not in attempt(library.read, "home/bread.md"))
    (notes / ".stackroomignore").symlink_to(write(tmp_path, {"list": "*.md"}) / "list")
    assert listed_under_the_seal(notes) == {"home/garden.txt"}


@pytest.mark.parametrize("name", [".gitignore", ".stackroomignore"])
@pytest.mark.parametrize("broken", [{"": "secret/".encode("utf-16-le")}, {"/x": "a folder"}])
def test_an_unreadable_ignore_file_hides_its_folder_and_says_why(notes, open_library, name, broken):
    library = open_library(notes)
    write(notes, {f"home/{name}{rest}": content for rest, content in broken.items()})
    for _ in ("before a scan", "after one"):
        eventually(lambda: listed(library) == {"billing/late.md", "ops/incident.md"})
        assert f"{name} cannot be read" in str(library.search("fee"))
        assert "so home/ is hidden" in attempt(library.read, "home/bread.md")
        library.reindex()
    (shutil.rmtree if "/x" in broken else os.unlink)(notes / "home" / name)
    assert library.reindex().files == 4 and not library.status().notes


@pytest.mark.parametrize("owner", ["team", "scope"])
@pytest.mark.parametrize("ending", ["Billing/**", "bill*/**", "billing/*.md"])
def test_a_team_or_scope_whose_folder_is_gone_shows_nothing(notes, open_library, owner, ending):
    pattern = f"{notes}/{ending}"
    scope = {"scopes": {"finance": {"exclude": [pattern]}}, "scope": "finance"}
    library = open_library(
        notes, **scope if owner == "scope" else {"teams": {"finance": [pattern]}}
    )
    assert library.status().files == 3
    (notes / "billing").rename(notes / "money")
    assert library.reindex().files == 0
    for reply in (str(library.search("fee")), attempt(library.read, "money/late.md")):
        assert f"{owner} 'finance' is gone" in reply and "illing" not in reply and "2%" not in reply
    (notes / "money").rename(notes / "billing")
    assert library.reindex().files == 3


def test_a_missing_folder_that_no_rename_could_bring_in_is_no_fault(notes, tmp_path, open_library):
    (tmp_path / "disks").mkdir()
    assert open_library(notes, teams={"hr": [f"{tmp_path}/disks/usb/hr"]}).status().files == 4


def test_a_team_sees_its_own_folder_in_any_case(notes, open_library):
    assert open_library(notes, teams={"f": [f"{notes}/BILLING"]}, team="f").status().files == 4


@linux_only
def test_no_pattern_shows_another_folder_that_differs_only_in_case(folder, open_library):
    write(folder, {"hr/a.md": "A.", "HR/b.md": "B."})
    teams = {"one": [f"{folder}/hr"], "other": [f"{folder}/HR"]}
    assert listed(open_library(folder, teams=teams, team="one")) == {"hr/a.md"}
    scopes = {"s": {"include": [f"{folder}/hr"]}}
    assert listed(open_library(folder, scopes=scopes, scope="s")) == {"hr/a.md"}


# What git ignores.


def git(folder, *arguments):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-C", folder]
    return subprocess.run([*command, *arguments], check=True, capture_output=True, text=True).stdout


def listed_under_the_seal(folder):
    return set(sources(run("search", "", folder, *HASHING, "--path", "**", "--limit", 200).stdout))


@needs_git
@pytest.mark.parametrize("serves", ["repo", "repo/src", "tree/src", "."])
@pytest.mark.parametrize("ignores_case", ["true", "false"])
def test_all_of_gits_rules_count(tmp_path, serves, ignores_case):
    top = write(tmp_path / "projects", {"repo/.gitignore": "local.py\n/src/built/\n*.LOG\n"})
    git(top / "repo", "init", "--quiet")
    git(top / "repo", "config", "core.ignoreCase", ignores_case)
    git(top / "repo", "add", ".")
    git(top / "repo", "commit", "--quiet", "--message", "First")
    git(top / "repo", "worktree", "add", "--quiet", "../tree")
    write(top, {"repo/.git/info/exclude": "mine.md\n"})
    write(tmp_path / "user", {"list": "*.txt\n", "work.cfg": "[core]\n\texcludesFile = ~/list\n"})
    write(tmp_path / "user", {".gitconfig": '[includeIf "gitdir:projects/"]\n\tpath = work.cfg\n'})
    names = ["a.py", "local.py", "built/b.py", "c.log", "mine.md", "d.txt", "kept.txt"]
    expected = set()
    for checkout in ("repo", "tree"):
        write(top / checkout / "src", dict.fromkeys(names, "x = 1") | {".gitignore": "!kept.txt"})
        untracked = git(top / checkout, "ls-files", "--others", "--exclude-standard").split()
        expected |= {top / checkout / name for name in untracked if "/." not in name}
    assert len(expected) == (4 if ignores_case == "true" else 6)
    assert {top / serves / name for name in listed_under_the_seal(top / serves)} == {
        path for path in expected if path.is_relative_to(top / serves)
    }


def test_gits_patterns_match_either_form_of_an_accent(folder, open_library):
    files = {unicodedata.normalize("NFD", "café/a.md"): "A.", "b.md": "B.", ".gitignore": "café/"}
    assert listed(open_library(write(folder, files))) == {"b.md"}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({".gitignore": "data/\n*.log"}, {"a.md", "in/b.txt"}),
        ({".gitignore": "*\n!a.md\n*.log"}, {"a.md", "in/b.txt"}),
        ({".gitignore": "data/*\n!data/.keep\n!other.txt\n*.log"}, {"a.md", "in/b.txt"}),
        ({"data/.gitignore": "*\n!README.md", "data/README.md": ""}, {"a.md", "in/b.txt", "c.log"}),
        ({"data/.gitignore": "*\n!.gitignore"}, {"a.md", "in/b.txt", "c.log"}),
        ({".gitignore": "*\n!*/\n!*.txt"}, {"in/b.txt"}),
        ({"data/.stackroomignore": "*"}, set()),
    ],
)
def test_a_rule_of_gits_for_the_whole_folder_does_not_empty_it(
    folder, open_library, rules, expected
):
    write(folder, rules | {".git/HEAD": "ref: refs/heads/main"})
    write(folder / "data", dict.fromkeys(["a.md", "in/b.txt", "c.log"], "Text."))
    assert listed(open_library(folder / "data")) == expected


# Rules that change under a running server.


def save(file, text):
    """As most editors do: a new file takes the old one's place."""
    write(file.parent, {"new.tmp": text})
    os.replace(file.parent / "new.tmp", file)


@pytest.mark.parametrize("index", ["manual", "watch"])
def test_a_new_rule_takes_effect_in_a_running_server(notes, tmp_path, index):
    settings = write(tmp_path, {"s.toml": "", ".git/HEAD": "ref: refs/heads/main"}) / "s.toml"
    steps = {
        "billing/late.md": (settings, 'exclude = ["billing/"]'),
        "home/bread.md": (notes / "home/.stackroomignore", "bread.md"),
        "home/garden.txt": (tmp_path / ".gitignore", "*.txt"),
        "ops/incident.md": (settings, f"exclude = ['billing/']\n[teams]\nops = ['{notes}/ops']"),
    }
    with served(notes, *HASHING, "--config", settings, "--index", index) as session:
        session.call("reindex")
        shown = set(steps)
        for source, (file, rule) in steps.items():
            assert set(sources(session.search("", path="**"))) == shown
            save(file, rule)
            shown.remove(source)
            eventually(lambda: set(sources(session.search("", path="**"))) == shown)
            assert "not in the index" in session.call("read", fails=True, source=source)

        save(settings, "exclude = []")
        eventually(lambda: len(sources(session.search("", path="**"))) == 2)


@pytest.mark.parametrize("mistake", ["exclude = [", 'exlude = ["home/"]', 'exclude = "home/"'])
def test_a_mistake_in_changed_settings_shows_nothing_and_says_so(notes, tmp_path, mistake):
    settings = write(tmp_path, {"s.toml": f"[teams]\nf = ['{notes}/billing']"}) / "s.toml"
    with Library(Settings.load(settings, folders=[notes], embedder="hashing")) as library:
        assert library.reindex().files == 3
        save(settings, mistake)
        eventually(lambda: "settings file cannot be used" in str(library.search("fee")))
        assert not listed(library)
        save(settings, "")  # as in the middle of a save, which must lift no rule
        eventually(lambda: library.status().files == 3)


def test_the_settings_file_neither_lifts_a_given_team_nor_yields_to_a_given_exclude(
    notes, tmp_path
):
    settings = write(tmp_path, {"s.toml": 'exclude = ["home/"]'}) / "s.toml"
    given = {"teams": {"f": [f"{notes}/billing"]}, "exclude": ["*.log"], "embedder": "hashing"}
    with Library(Settings.load(settings, folders=[notes], **given)) as library:
        library.reindex()
        assert listed(library) == {"ops/incident.md"}


def test_a_rule_that_is_saved_during_a_search_holds_for_its_reply(notes, open_library, monkeypatch):
    library = open_library(notes)
    search = library._pipeline.search
    run_search = search.run

    def and_then_a_rule(*arguments):
        results = run_search(*arguments)
        write(notes, {".stackroomignore": "billing"})
        library._pipeline.gate.refresh(at_once=True)
        return results

    monkeypatch.setattr(search, "run", and_then_a_rule)
    assert "billing" not in str(library.search("late fee"))


def test_status_lists_what_the_owner_hid(notes, home, open_library):
    library = open_library(write(notes, {"diary.md": PRIVATE}), exclude=["diary.md"])
    assert library.status().skipped == {"diary.md": "excluded by the settings"}
    assert "excluded by the settings" in library.why("zebra", "diary.md")
    assert PRIVATE.encode() not in stored_bytes(home)
