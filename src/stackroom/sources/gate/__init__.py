"""The gate: decides what may be seen, for files, members of archives and attachments alike.

In go the settings, the ignore files and a source. Out comes nothing, or a `Skip` that says why
the source is left out.

    patterns      the one engine, which says whether a list of patterns hides a path
    readings      turns a pattern as git or a person writes it into one for that engine
    built_in      the rules that need no setting: key files, bins, hidden and temporary files
    ignore_files  reads the ignore files that bear on a folder, and notices when they change
    rules         puts those in order with `include` and `exclude`; a scan asks this
    audience      the scope and the teams, which filter replies and leave the index as it is
    gate          all of it as it stands now; every reply asks this
"""
