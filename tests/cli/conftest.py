import json
from types import SimpleNamespace

import pytest

from ogive.cli.main import main


@pytest.fixture
def ogive(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. It must succeed, or fail with the words in `fails`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=None):
        status = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        if fails is None:
            assert status == 0, err
        else:
            assert (status, out, err.count("\n")) == (1, "", 1), err
            assert fails in err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if out[:1] == "{" else None)

    return run
