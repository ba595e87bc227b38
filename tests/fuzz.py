"""Damaged input for the parsers that kvis has of its own: `python -m tests.fuzz SEED ROUNDS`.

Each must accept it or raise KvisError, within a cap on time and on memory. It needs a POSIX system.
"""

import io
import json
import random
import resource
import signal
import struct
import sys
import warnings
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.kernels import ExplicitMap
from kvis.kernels.formula import Formula
from kvis.lessons.answers import Questionnaire
from kvis.lessons.lesson import LESSON
from kvis.lessons.marking import mark_folder
from kvis.models.svm.libsvm import ModelFile
from kvis.project.opening import model_project, read_any

SECONDS, BYTES = 10, 3 << 30
SAVED = Path(__file__).parent / "lab" / "version-1"
LESSONS = SAVED / "week.kvislesson", *sorted(SAVED.with_name("version-2").glob("quiz*.kvislesson"))
MODEL = (
    b"svm_type c_svc\nkernel_type polynomial\ndegree 3\ngamma 0.5\ncoef0 1\nnr_class 3\n"
    b"total_sv 3\nrho 0.1 0.2 0.3\nlabel 1 2 3\nnr_sv 1 1 1\nSV\n"
    b"1 1 1:0.5 2:1\n-1 1 1:-1\n-1 -1 2:0.25\n"
)
_SINGLE = b"kernel_type rbf\ngamma 2\nnr_class 2\ntotal_sv 2\nrho 0.5\n%s\nSV\n1 1:1\n0.5 2:1\n"
MODELS = (
    MODEL,
    MODEL.replace(b"c_svc", b"nu_svc").replace(b"nr_sv", b"probA -1 -2 -3\nprobB 0 1 2\nnr_sv"),
    b"svm_type nu_svr\n" + _SINGLE % b"probA 0.25",
    b"svm_type one_class\n" + _SINGLE % b"prob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5",
)
FORMULAS = "(1 + dot(s, t))^2", "exp(-norm(s - t)^2 / 2)", "x1^2, sqrt(2)*x1*x2, abs(x2)"
WORDS = (
    *(b"0", b"-1", b"1e308", b"nan", b"inf", b"99999999999999999999", b"2147483647", b"\xff" * 4),
    *(b"(" * 300, b"^9", b"-" * 300, b",", b":", b" ", b"\n", b"\0", b"exp(", b"\x7f\xff\xff\xff"),
)
VALUES = None, True, -1, 0, 3, 2**40, 1e308, -0.5, "", "inf", "x" * 500, "\ud800", [], [[]], {}


def mutated(content, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(min(len(content), chance.choice([24, 200, 10**9])) + 1)
        end = start + chance.choice([0, 1, 1, 4, 20, 10**9])
        middle = chance.choice([b"", chance.randbytes(1), content[start:end] * 2, *WORDS])
        content = content[:start] + middle + content[end:]
    return content


def with_wrong_value(value, chance):
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.08:
        return chance.choice(VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.08:
        del value[key]
    else:
        value[key] = with_wrong_value(value[key], chance)
    return value


def damaged_zip(path, chance):
    """Mostly with sound checksums, or the damage would never reach the parser."""
    if chance.random() < 0.1:
        return mutated(path.read_bytes(), chance)
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = chance.choice([next(iter(members)), chance.choice([*members])])
    if name.endswith(".json"):
        members[name] = json.dumps(with_wrong_value(json.loads(members[name]), chance))
    else:
        members[name] = mutated(members[name], chance)
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def formula(chance, folder):
    source = chance.choice(FORMULAS)
    text, X = mutated(source.encode(), chance).decode(errors="replace"), np.eye(2)
    kernel = (ExplicitMap if source.startswith("x") else Formula)(text).resolved(X)
    assert kernel(X, X).shape == (2, 2)
    assert kernel.mathtext


def project(chance, folder):
    path = folder / "fuzzed.kvis"
    path.write_bytes(damaged_zip(chance.choice(sorted(SAVED.glob("*.kvis"))), chance))
    finish(read_any(path)).context()


def lesson(chance, folder):
    path = folder / "fuzzed.kvislesson"
    path.write_bytes(damaged_zip(chance.choice(LESSONS), chance))
    LESSON.read(path)


def answers(chance, folder):
    content = (SAVED.with_name("version-2") / "quiz.kvisanswers").read_bytes()
    wrong = json.dumps(with_wrong_value(json.loads(content), chance)).encode()
    (path := folder / "a.kvisanswers").write_bytes(chance.choice([mutated(content, chance), wrong]))
    asked = Questionnaire.of(LESSON.read(SAVED.with_name("version-2") / "quiz.kvislesson"))
    marks = finish(mark_folder(path, [asked]))
    assert marks.packed()
    if marks.left_out:
        raise KvisError(marks.left_out[0])


def libsvm_model(chance, folder):
    (path := folder / "fuzzed.model").write_bytes(mutated(chance.choice(MODELS), chance))
    if isinstance(content := finish(read_any(path)), ModelFile):
        model_project(content, path)


def idx(chance, folder):
    files = {
        "train-images-idx3-ubyte": struct.pack(">4i", 2051, 6, 8, 8) + bytes(range(192)) * 2,
        "train-labels-idx1-ubyte": struct.pack(">2i", 2049, 6) + bytes([0, 1, 2] * 2),
    }
    victim = chance.choice([*files])
    for name, content in files.items():
        (folder / name).write_bytes(mutated(content, chance) if name == victim else content)
    finish(read_any(folder / next(iter(files))))


class TooSlow(BaseException):
    """No reader may take it for a damaged file."""


def _give_up(*_):
    raise TooSlow


def main(seed, rounds):
    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    signal.signal(signal.SIGPROF, _give_up)  # by CPU time, so a busy machine fails nothing
    with TemporaryDirectory() as folder:
        for target in (formula, project, lesson, answers, libsvm_model, idx):
            outcomes = Counter(accepted=0, refused=0)
            for number in range(rounds):
                signal.setitimer(signal.ITIMER_PROF, SECONDS)
                try:
                    target(random.Random(f"{seed} {number}"), Path(folder))
                    outcomes["accepted"] += 1
                except KvisError:
                    outcomes["refused"] += 1
                except BaseException as error:
                    error.add_note(f"{target.__name__}, seed {seed}, round {number}")
                    raise
            print(target.__name__, *outcomes.values())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
