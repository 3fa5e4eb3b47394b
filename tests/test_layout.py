"""No package takes a private name from another. import-linter checks the order and the cycles."""

import ast
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src" / "labelsieve"


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}".split(".") for alias in node.names)


def test_no_private_name_crosses_a_package():
    faults = [
        f"{path.relative_to(SOURCE)} imports {'.'.join(parts)}"
        for path in SOURCE.rglob("*.py")
        for parts in imported(path)
        if parts[0] == "labelsieve" and parts[1:2] != [path.relative_to(SOURCE).parts[0]]
        if any(part.startswith("_") for part in parts[2:])
    ]
    assert faults == []
