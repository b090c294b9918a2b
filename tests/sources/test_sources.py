import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import posix_only, sources, write

from stackroom import SettingsError
from stackroom.printable import escape_name, unescape_name, visible
from stackroom.sources.globs import matcher


def indexed(library):
    return set(sources(library.search(path="**", limit=20)))


def test_what_is_left_out_is_listed_with_its_reason(folder, open_library):
    names = [
        "a.md",
        ".secret.md",
        ".git/x.md",
        "node_modules/p/x.md",
        "id_rsa",
        "tls.pem",
        "build/x.md",
        "x.log",
    ]
    names += ["keep.log", "sub/draft.md", "draft.md", "film.mp4", "env/pyvenv.cfg", "~$lock.docx"]
    write(folder, dict.fromkeys(names, "text"))
    write(
        folder,
        {
            ".gitignore": "build/\n*.log\n!keep.log\n!\n",
            "sub/.stackroomignore": "draft.md",
            "none.md": "",
        },
    )
    library = open_library(folder)
    assert indexed(library) == {"a.md", "keep.log", "draft.md"}
    assert library.status().skipped == {
        ".secret.md": "hidden",
        ".git/": "hidden",
        ".gitignore": "hidden",
        "sub/.stackroomignore": "hidden",
        "node_modules/": "dependency folder",
        "env/": "dependency folder",
        "id_rsa": "key file",
        "tls.pem": "key file",
        "build/": "ignored by .gitignore",
        "x.log": "ignored by .gitignore",
        "sub/draft.md": "ignored by .stackroomignore",
        "film.mp4": "unsupported file type",
        "~$lock.docx": "temporary file",
        "none.md": "empty",
    }


def test_an_ignore_file_above_the_folder_does_not_count(notes, open_library):
    """Outside a repository. A bare `*` would prove nothing, since it never empties a folder."""
    write(notes.parent, {".gitignore": "*.md", ".stackroomignore": "*.txt"})
    assert open_library(notes).status().files == 4


def test_include_and_exclude_override_the_ignore_files(folder, open_library):
    names = [
        "build/a.md",
        "build/b.txt",
        ".plans/c.md",
        ".git/d.md",
        "e.md",
        "old/f.md",
        "build/id_rsa",
    ]
    write(folder, {**dict.fromkeys(names, "text"), ".gitignore": "build/\n!old/"})
    library = open_library(folder, include=["*.md", ".plans", "id_*"], exclude=["old/"])
    assert indexed(library) == {"build/a.md", ".plans/c.md", "e.md"}


@posix_only
def test_links_pipes_and_loops_are_never_followed(notes, open_library):
    outside = write(notes.parent / "outside", {"secret.md": "password"})
    (notes / "out.md").symlink_to(outside / "secret.md")
    (notes / "outdir").symlink_to(outside)
    (notes / "loop").symlink_to(notes)
    os.mkfifo(notes / "pipe.md")
    status = open_library(notes).status()
    assert status.files == 4
    assert (
        status.skipped["out.md"] == status.skipped["outdir"] == "link that leads outside the folder"
    )
    assert status.skipped["pipe.md"] == "pipe, socket or device"


def test_several_folders_give_distinct_sources(tmp_path, open_library):
    folders = [
        write(tmp_path / name, {"a.md": f"pelican in {name}"})
        for name in ("x/docs", "y/docs", "x/docs/in")
    ]
    library = open_library(*folders)
    assert indexed(library) == {"x-docs/a.md", "y-docs/a.md", "in/a.md"}
    assert library.read("y-docs/a.md").endswith("pelican in y/docs")
    assert library.read(str(folders[2] / "a.md")).endswith("pelican in x/docs/in")


def test_similar_names_are_three_documents(folder, open_library):
    names = ["trip plan.md", "trip-plan.md", "trip_plan.md"]
    library = open_library(write(folder, {name: f"I am {name}" for name in names}))
    assert {library.read(hit.source).split("\n")[1] for hit in library.search("trip")} == {
        f"I am {n}" for n in names
    }


def test_a_missing_folder_is_named(tmp_path, open_library):
    with pytest.raises(SettingsError, match=r"nowhere does not exist"):
        open_library(tmp_path / "nowhere")


@posix_only
@given(
    st.lists(
        st.sampled_from([b"\\", b"x", b"0a", b"\n", b"(score=", b"\xe2\x80\xae"])
        | st.binary(max_size=2)
    )
)
def test_any_name_prints_on_one_line_and_leads_back(parts):
    name = os.fsdecode(b"".join(parts))
    printed = escape_name(name)
    assert unescape_name(printed) == name
    assert (
        len(f"{printed}.".splitlines()) == 1
        and "(score=" not in printed
        and printed == visible(printed)
    )


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("a", "a/b/c.md", True),
        ("a", "ab/c.md", False),
        ("a/*.md", "a/c.md", True),
        ("a/*.md", "a/b/c.md", False),
        ("a/**/*.md", "a/c.md", True),
        ("a/**", "a/b/c.md", True),
        ("notes [old]", "notes [old]/c.md", True),
        ("*a" * 30 + "b", "a" * 200, False),
    ],
)
def test_patterns(pattern, path, expected):
    assert matcher(pattern)(path) is expected
