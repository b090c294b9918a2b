"""How Ollama differs from llama-server. It is simulated here, from its documentation."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ollama_stand_in import EMBEDDER, Ollama
from support import HASHING, http_server, run, sources, write

from stackroom import LIBRARIAN, RequestError
from stackroom.agent.chat import Conversation


def test_the_first_search_after_a_pause_waits_for_the_model(notes, open_library):
    with http_server(ollama := Ollama()) as url:
        library = open_library(notes, embedder=EMBEDDER, embedder_url=url)
        ollama.loading_seconds = 2
        results = library.search("late fee")
    assert sources(results)[0] == "billing/late.md"
    assert not results.notes


def test_windows_are_cut_without_a_tokenize_route(notes, open_library):
    with http_server(Ollama()) as url:
        library = open_library(notes, embedder=EMBEDDER, embedder_url=url, chunker="window")
        assert library.status().embedded == 4


def test_ask_takes_the_only_chat_model_and_otherwise_names_them(notes):
    with http_server(Ollama()) as url:
        assert run("ask", "why?", notes, *HASHING, "--chat-url", url).stdout.startswith("Done.")
    with http_server(Ollama(["a:1b", "b:3b"])) as url:
        error = run("ask", "why?", notes, *HASHING, "--chat-url", url, code=1).stderr
    assert "--chat-model" in error
    assert "a:1b, b:3b" in error


def test_ask_keeps_its_question_within_a_small_context(folder):
    write(folder, {"long.md": "".join(f"Line {n} of a long note.\n" for n in range(9000))})
    reads = [{"source": "long.md", "offset": offset} for offset in (1, 1001, 2001)]
    with http_server(ollama := Ollama(script=[*reads, "Done."])) as url:
        run("ask", "How long is it?", folder, *HASHING, "--chat-url", url)
    for request in ollama.chats:
        assert len(json.dumps(request)) < 3 * 4096
        contents = [message["content"] for message in request["messages"]]
        assert contents[:2] == [LIBRARIAN.prompt, "How long is it?"]
    newest = ollama.chats[-1]["messages"][-1]["content"]
    assert "Line 2001 of" in newest
    assert "cut to save room" in newest
    assert "Continue with" not in newest  # its offset would skip what was cut


def test_ask_sends_less_when_a_server_says_that_its_context_is_smaller(notes):
    def small_server(request):
        if len(json.dumps(request.body)) > 9000:
            return 400, {"error": {"message": "the request exceeds the available context size"}}
        return ollama(request)

    write(notes, {"long.md": "A line of a long note.\n" * 3000})
    ollama = Ollama(script=[{"source": "long.md"}, "Done."])
    with http_server(small_server) as url:
        assert run("ask", "why?", notes, *HASHING, "--chat-url", url).stdout.startswith("Done.")


def conversation_of(question, turns, steps):
    def step(results):
        calls = {"role": "assistant", "content": results[0]}
        return [calls, *({"role": "tool", "content": text} for text in results)]

    return Conversation(
        {"role": "system", "content": "Search."},
        [[{"role": "user", "content": text}] for text in turns],
        {"role": "user", "content": question},
        [step(results) for results in steps],
    )


texts = st.builds(lambda text, times: text * times, st.text(max_size=9), st.integers(0, 2000))


@given(st.lists(texts, max_size=3), st.lists(st.lists(texts, min_size=1, max_size=3), max_size=4))
def test_any_conversation_is_made_to_fit(turns, steps):
    messages = conversation_of("Why?", turns, steps).within(2048, tools=[])
    assert len(json.dumps(messages, ensure_ascii=False).encode()) <= 3 * 2048
    assert {"role": "user", "content": "Why?"} in messages


def test_figures_count_as_a_token_each_and_a_cut_list_keeps_its_total():
    result = "1,2,3,4\n" * 500 + "Note: 90 files in all. Continue with offset=20."
    cut = conversation_of("Why?", [], [[result]]).within(2048, tools=[])[-1]["content"]
    assert len(cut) < 2048
    assert cut.endswith("Note: 90 files in all.")


def test_a_question_that_cannot_fit_is_refused():
    with pytest.raises(RequestError, match="--chat-context"):
        conversation_of("Why? " * 2000, [], []).within(2048, tools=[])
