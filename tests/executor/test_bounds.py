"""No case keeps a batch for long, and no child grows for ever."""

import sys

import pytest

from deeprel.model.expr import Name, call
from executor_svc.supervise import workers
from executor_svc.supervise.pool import Pool
from executor_svc.supervise.zygote import TargetOptions, Zygote
from executor_svc.worker.search.coverage import TOO_SLOW
from tests.executor.harness import TOY, executor
from tests.executor.test_leftovers import with_module

COSTLY = '''import mmap, pathlib, time
_kept = []

def doubled(x):
    """
    >>> import costly
    >>> costly.doubled(np.array([[1.0, 2.0], [3.0, 4.0]], "float32"))
    """
    time.sleep(0.3 * pathlib.Path(__file__).with_name("slow").exists())
    return x * 2

def keep(megabytes):
    _kept.append(b"x" * (megabytes << 20))
'''
# As a library's code is: resident in the zygote, but not in a child that does not run it.
MAPPED = """
with open(__file__ + ".so", "rb") as _file:
    _code = mmap.mmap(_file.fileno(), 0, prot=mmap.PROT_READ)
_code.find(b"absent")
"""


def test_under_a_budget_a_slow_case_skips_relations_and_says_so(tmp_path):
    with executor("toy", "--module=costly", **with_module(tmp_path, "costly", COSTLY)) as toy:
        toy.harvest("costly.doubled")
        source, verified = toy.verify("costly.doubled", twins=["layout", "backend", "batched"])
        (tmp_path / "slow").touch()
        budgeted, counted = (
            toy.fuzz(source, verified.relations, start=1, count=1, seconds=seconds)
            for seconds in (60, 0)
        )
    assert 0 < budgeted.counts.pair_tests < counted.counts.pair_tests
    assert (budgeted.compared.omissions, counted.compared.omissions) == ((TOO_SLOW,), ())


@pytest.fixture
def zygote(tmp_path, monkeypatch):
    for name, value in with_module(tmp_path, "costly", COSTLY + MAPPED).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "costly.py.so").write_bytes(b"x" * (100 << 20))
    monkeypatch.setenv("DEEPREL_ADAPTER_PATH", TOY["DEEPREL_ADAPTER_PATH"])
    zygote = Zygote(TargetOptions("toy", sys.executable, modules=("costly",)))
    try:
        zygote.start()
        yield zygote
    finally:
        zygote.close()


def grow(worker, megabytes):
    worker.collect("run", ([call(Name("costly.keep"), megabytes)], 10))


def survives(worker, megabytes, growth):
    grow(worker, megabytes)
    worker.tidy(growth)
    return bool(worker.pid)


def test_a_compilers_child_is_replaced_for_what_it_gains_after_loading(zygote, monkeypatch):
    monkeypatch.setattr(workers, "_COMPILER_GROWTH", 40 << 20)
    worker = workers.Worker(zygote, usual_bytes=2 * workers.MEMORY_BYTES)
    survived = [survives(worker, megabytes, growth=0) for megabytes in (100, 20, 40, 100)]
    assert survived == [True, True, False, True]


def test_the_librarys_mapped_code_hides_no_growth(zygote):
    worker = workers.Worker(zygote)
    assert [survives(worker, megabytes, 50 << 20) for megabytes in (20, 50)] == [True, False]


def test_children_that_are_mostly_idle_may_keep_less_than_the_one_that_fuzzes(zygote):
    with Pool(zygote, 1).worker() as worker:
        children = worker, worker.spare, worker.for_scripts
        for child in children:
            grow(child, 150)
    assert [bool(child.pid) for child in children] == [True, False, False]
