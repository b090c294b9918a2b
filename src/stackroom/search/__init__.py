"""A ranked search. A `SearchRequest` goes in, and an `Answer` comes out, for `reply/` to word.

    parse/     the request's words   → ParsedQuery   terms of the index, and a vector
    retrieve/  ParsedQuery           → Pool          candidates, each with what was measured of it
    score/     Pool                  → Ranking       the candidates in order, by named signals
    select/    Ranking               → Findings      one for each hit, checked against the disk

Each stage imports only from those above it in this list. `search` runs them; start reading there.
"""
