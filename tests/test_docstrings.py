import inspect
import re

import pytest

import labelsieve as ls


def public_callables():
    """With the generators of streams, and the methods of the learners."""
    for module in (ls, ls.online, ls.noise, ls.filters, ls.metrics):
        for name in module.__all__:
            if callable(found := getattr(module, name)):
                yield f"{module.__name__}.{name}", found
    owners = [ls.online.generators, ls.online.Learner, ls.online.PublishedRAD, ls.online.RADActive]
    for owner in owners:
        for name, found in inspect.getmembers(owner, inspect.isroutine):
            if not name.startswith("_"):
                yield f"{owner.__name__}.{name}", found


def parameters_of(function):
    if inspect.isclass(function) and issubclass(function, Exception):
        return []
    return [name for name in inspect.signature(function).parameters if name != "self"]


def faults_of(function):
    """A parameter is named by an entry of a NumPy-style section, or in backticks."""
    text = inspect.getdoc(function) or ""
    entries = re.findall(r"(?m)^([\w*]+(?:, [\w*]+)*)(?: :.*)?$", text)
    named = set(re.findall(r"\w+", " ".join(entries + re.findall(r"`(\w+)`", text))))
    unnamed = [name for name in parameters_of(function) if name not in named]
    return unnamed + ["an example"] * (">>>" not in text)


def test_every_public_callable_explains_its_parameters_and_has_an_example():
    lacking = [
        f"{name} lacks {', '.join(faults)}"
        for name, function in public_callables()
        if (faults := faults_of(function))
    ]
    if lacking:
        pytest.fail("\n".join(lacking), pytrace=False)
