from importlib.util import find_spec

import pytest


@pytest.fixture(autouse=True)
def _examples_write_in_a_temporary_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


collect_ignore = [] if find_spec("torch") else ["src/labelsieve/models/cnn.py"]  # for its example
