"""The examples that the docs show."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples_on(page):
    """Each as its language and its text, in the page's order."""
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands_in(script):
    """Each as its arguments, without any program that is piped into it."""
    return list(map(shlex.split, re.findall(r"(?:^|\| )labelsieve (.*)", script, re.MULTILINE)))


def commands_on(page):
    return commands_in("".join(text for language, text in examples_on(page) if language == "sh"))


def commands_with(part, **changes):
    """Those with `part` in an argument. An argument that holds a key of `changes` is its value."""
    found = [words for page in PAGES for words in commands_on(page) if part in " ".join(words)]
    assert found
    return [
        [next((new for old, new in changes.items() if old in word), word) for word in words]
        for words in found
    ]
