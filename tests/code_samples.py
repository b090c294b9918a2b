"""Small programs in each language that is cut at definitions, with the trails that they give."""

SAMPLES = {
    "a.py": (
        "import os\n\n# Sends.\n@cached\nclass Sender:\n    tries = 3\n\n    def send(self):\n"
        "        def inner(): pass\n\n    limit = 4\n\ndef main():\n    pass\n\nmain()\n",
        ["", "Sender", "Sender > send", "Sender", "main", ""],
    ),
    "a.js": (
        "const n = 1;\n/** Sends. */\nexport class Sender {\n  send() {\n    go();\n  }\n}\n"
        "export const retry = async () => {\n  go();\n};\nres.end = function () {\n  go();\n};\n",
        ["", "Sender", "Sender > send", "retry", "res.end"],
    ),
    "a.ts": (
        "interface Shape {\n  sides: number;\n}\nabstract class Box {\n  open = () => 1;\n}\n",
        ["Shape", "Box", "Box > open"],
    ),
    "a.tsx": ("export default function App() {\n  return <p>Hi</p>;\n}\n", ["App"]),
    "a.go": (
        "package net\n\n// Sender sends.\ntype Sender struct{}\n\n"
        "func (s *Sender) Send() {\n}\n\nfunc main() {\n}\n",
        ["", "Sender", "Sender.Send", "main"],
    ),
    "a.rs": (
        "/// Sends.\n#[derive(Debug)]\nstruct Sender;\n\nimpl Drop for Sender {\n"
        "    fn drop(&mut self) {}\n}\n",
        ["Sender", "Sender", "Sender > drop"],
    ),
    "A.java": (
        "package net;\n\nclass Sender {\n  @Override\n  int send() {\n    return 1;\n  }\n}\n",
        ["", "Sender", "Sender > send"],
    ),
    "a.cs": (
        "namespace Net {\n  class Sender {\n    int Send() {\n      return 1;\n    }\n  }\n}\n",
        ["", "Sender", "Sender > Send"],
    ),
    "a.c": (
        "typedef struct {\n  int x;\n} point;\n\nstatic char *\nname(struct car *c)\n{\n}\n",
        ["point", "name"],
    ),
    "a.cpp": (
        "class Sender {\n  int size() { return 1; }\n};\n\nint &Sender::send() {\n}\n",
        ["Sender", "Sender > size", "Sender::send"],
    ),
    "a.rb": (
        "module Net\n  class Sender\n    def send\n      1\n    end\n  end\nend\n",
        ["Net", "Net > Sender", "Net > Sender > send"],
    ),
    "a.php": (
        "<?php\nclass Sender {\n  public function send() {\n  }\n}\n",
        ["", "Sender", "Sender > send"],
    ),
    "a.kt": (
        "class Sender {\n  fun send(): Int {\n    return 1\n  }\n}\n",
        ["Sender", "Sender > send"],
    ),
    "a.swift": (
        "struct Sender {\n  func send() -> Int {\n    return 1\n  }\n}\n",
        ["Sender", "Sender > send"],
    ),
    "a.scala": ("object Sender {\n  def send(): Int = 1\n}\n", ["Sender", "Sender > send"]),
    "a.lua": ("local M = {}\n\nfunction M.send()\n  return 1\nend\n", ["", "M.send"]),
    "a.sh": ("set -e\n\nsend() {\n  echo 1\n}\n\nsend\n", ["", "send", ""]),
}
