import json

import pytest

from kvis.cli import main


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fit(capsys):
    def report(line, *paths, **settings):
        options = [f"--set={key}={value}" for key, value in settings.items()]
        assert main(["fit", *line.split(), *map(str, paths), *options, "--json"]) == 0
        out, err = capsys.readouterr()
        result = json.loads(out)
        assert all(warning in err for warning in result["warnings"])
        return result

    return report


@pytest.fixture
def kvis(capsys):
    """The lines of standard output, and standard error, of a command that succeeds."""

    def output(line, *paths):
        status = main([*line.split(), *map(str, paths)])
        out, err = capsys.readouterr()
        assert status == 0, err
        return out.splitlines(), err

    return output
