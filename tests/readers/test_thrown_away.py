"""Deleted mail and notes, spam, bins and backups stay out of replies."""

import json

import pytest
from samples import zipped
from support import attempt, found, mailbox, message, sources, write


@pytest.mark.parametrize(
    ("header", "deleted", "kept"),
    [
        ("X_Status", "AD", "AF"),
        ("X_Mozilla_Status", "0009", "0001"),
        ("X_Mozilla_Status2", "10200000", "10000000"),
        ("X_Evolution", "000004a2-0012", "000004a2-0010"),
    ],
)
def test_mail_that_is_flagged_as_deleted_is_not_served(folder, open_library, header, deleted, kept):
    gone = message("A zebra.", **{header: deleted})
    there = message(f"An okapi.\n{header.replace('_', '-')}: {deleted}", **{header: kept})
    write(folder, {"In.mbox": mailbox(gone, there), "gone.eml": gone, "there.eml": there})
    library = open_library(folder)
    assert not library.search("zebra", exact=True) and library.status().files == 2
    assert library.status().skipped == {"gone.eml": "deleted mail"}


def test_a_message_that_is_flagged_after_its_indexing_is_not_served(folder, open_library):
    library = open_library(write(folder, {"In.mbox": mailbox(message("A zebra.", X_Status="F"))}))
    (source,) = sources(library.search("zebra"))
    write(folder, {"In.mbox": mailbox(message("A zebra.", X_Status="D"))})
    assert "zebra" not in attempt(library.read, source) + str(library.search("zebra"))


def test_a_maildirs_trashed_flag_counts(folder, open_library):
    files = {
        f"cur/170000000{n}.1_1.host!2,{flags}": message() for n, flags in enumerate(["ST", "S"])
    }
    library = open_library(write(folder, files | {"old.zip": zipped(files)}))
    assert library.status().files == 2
    assert [name[-2:] for name in library.status().skipped] == ["ST", "ST"]


def test_gmails_labels_are_tags(folder, open_library):
    labels = ['Inbox,"Roof, north",House/Bills', "=?UTF-8?Q?Archiv=C3=A9s,Envoy=C3=A9?="]
    mails = [b"X-Gmail-Labels: %s\n%s" % (each.encode(), message(each)) for each in labels]
    library = open_library(write(folder, {"All.mbox": mailbox(*mails)}))
    assert set(library.overview().tags) == {
        "inbox",
        "roof, north",
        "house/bills",
        "archivés",
        "envoyé",
    }
    assert len(library.search(tag="House")) == 1


@pytest.mark.parametrize(
    ("source", "labels", "tag"),
    [
        ("All mail Including Spam and Trash.mbox", "Opened,Spam", "spam"),
        ("All.mbox", "Roof,Papierkorb", "Trash"),
        ("All.mbox", "Roof,Papierkorb", "Papierkorb"),
        ("Local Folders/Trash", "Roof", "Trash"),
        ("Local Folders/Trash.sbd/Old", "Roof", "Trash"),
        ("Gelöschte Objekte/2020/Old.mbox", "Roof", "Trash"),
        ("Deleted Messages.mbox/mbox", "Roof", "Trash"),
        ("mail/.Junk/cur/1700000000.1_1.host!2,S", "Roof", "Spam"),
    ],
)
def test_spam_and_trash_come_only_when_their_tag_is_asked_for(
    folder, open_library, source, labels, tag
):
    discarded = message("Pay the roofer, account 9902.", X_Gmail_Labels=labels, Subject="Urgent")
    write(folder, {source: discarded if "cur/" in source else mailbox(discarded)})
    write(folder, {"Takeout.mbox": mailbox(message("Pay the roofer.", X_Gmail_Labels="Roof"))})
    write(folder, {"recipe.md": "#spam and eggs"})
    (folder / "mail/.Junk/new").mkdir(parents=True)
    library = open_library(folder)

    whole = [library.search(path="**"), library.search("pay", exact=True), library.read("/")]
    others = [library.search("pay roofer account"), library.search(tag="Roof")]
    assert not any("9902" in str(each) or "Urgent" in str(each) for each in whole + others)
    assert all("Left out: 1 message in spam or trash" in str(each) for each in whole)
    assert "recipe.md" in sources(whole[0]) and len(others[1]) == 1

    hit, *_ = library.search("account", tag=tag)
    assert "9902" in hit.text and "9902" in library.read(hit.source)
    assert library.search("9902", exact=True, tag=tag).total == 1


def test_bins_and_backup_folders_are_skipped(folder, open_library):
    bins = ["#recycle", "@Recycle", "$Recycle.Bin", "a/@eaDir", "graph/logseq/bak"]
    bins += ["graph/logseq/version-files", "Novel.scriv/Snapshots", "Takeout/Drive/Trash"]
    kept = ["recycle", "bak", "snapshots", "backup"]
    write(folder, {f"{each}/a.md": "Text." for each in bins + kept})
    status = open_library(folder).status()
    assert set(status.skipped) == {f"{each}/" for each in bins} and status.files == len(kept)
    assert open_library(folder, include=["#recycle"]).status().files == len(kept) + 1


def test_a_note_from_the_bin_of_google_keep_is_not_served(folder, open_library):
    def as_json(word, is_trashed):
        return {"isTrashed": is_trashed, "textContent": word, "userEditedTimestampUsec": 1}

    def as_html(word, icon):
        icons = f'<div class="meta-icons">\n<span class="{icon}" title="Note {icon}"></span></div>'
        return f'<div class="note DEFAULT">{icons}<div class="content">{word}</div></div>'

    files = {
        "gone.json": json.dumps(as_json("okapi", True)),
        "gone.html": as_html("okapi", "trashed"),
        "kept.json": json.dumps(as_json("heron", False)),
        "kept.html": as_html("heron", "pinned"),
        "many.json": json.dumps([as_json("heron", False), as_json("ibis", True)]),
    }
    library = open_library(write(folder, files))
    assert library.status().skipped == {"gone.json": "deleted note", "gone.html": "deleted note"}
    assert sorted(found(library, "heron")) == ["kept.html", "kept.json", "many.json"]
