"""No case keeps a batch for long, and no child grows for ever."""

import sys

from deeprel.model.expr import Name, call
from executor_svc.supervise import workers
from executor_svc.supervise.zygote import TargetOptions, Zygote
from executor_svc.worker.search.coverage import TOO_SLOW
from tests.executor.harness import TOY, executor
from tests.executor.test_leftovers import with_module

COSTLY = '''import pathlib, time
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


def test_a_compilers_child_is_replaced_for_what_it_gains_after_loading(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_COMPILER_GROWTH", 40 << 20)
    for name, value in with_module(tmp_path, "costly", COSTLY).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DEEPREL_ADAPTER_PATH", TOY["DEEPREL_ADAPTER_PATH"])
    zygote = Zygote(TargetOptions("toy", sys.executable, modules=("costly",)))
    try:
        zygote.start()
        worker, survived = workers.Worker(zygote, usual_bytes=2 * workers.MEMORY_BYTES), []
        for megabytes in (100, 20, 40, 100):
            worker.collect("run", ([call(Name("costly.keep"), megabytes)], 10))
            worker.tidy(growth=0)
            survived.append(bool(worker.pid))
    finally:
        zygote.close()
    assert survived == [True, True, False, True]
