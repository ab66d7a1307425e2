"""The executor's gRPC face."""

import functools
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NoReturn, TypeVar

import grpc

from deeprel.limits import MAX_CALL_SECONDS, MAX_CALLS, MAX_CASES, check_expression
from deeprel.model import jobs
from deeprel.model.api import Api
from deeprel.model.check import CheckRequest, ReduceRequest
from deeprel.v1 import check_pb2, executor_pb2_grpc, model_pb2, program_pb2
from deeprel.v1 import executor_pb2 as pb
from deeprel.wire import expr_from_proto, from_proto, to_proto
from executor_svc.accuracy.references import References
from executor_svc.accuracy.study import study_accuracy
from executor_svc.checking.checker import Checker
from executor_svc.checking.reducing import reduce_script
from executor_svc.examine.examiner import examine
from executor_svc.examine.library import Library
from executor_svc.laws.study import study_law
from executor_svc.matrix import changes, samples
from executor_svc.matrix.replay import replay
from executor_svc.models.service import Models
from executor_svc.programs.examiner import examine_program
from executor_svc.programs.search import fuzz_programs
from executor_svc.supervise import batches
from executor_svc.supervise.harvest import Progress, Scope
from executor_svc.supervise.peers import Peers
from executor_svc.supervise.pool import Pool
from executor_svc.supervise.preparation import Preparation
from executor_svc.supervise.reference_catalog import reference_apis
from executor_svc.supervise.workers import DEFAULT_SECONDS, WorkerError
from executor_svc.supervise.zygote import StoppingError, TargetError, TargetOptions, Zygote
from executor_svc.worker.run.oracles import Limit

T = TypeVar("T")
Context = grpc.ServicerContext

_PIECE = 400
# Of a request's time. The rest is for trying the calls that the script has made.
_SCRIPT_SHARE = 0.5


class Executor(executor_pb2_grpc.ExecutorServiceServicer):
    def __init__(
        self,
        options: TargetOptions,
        workers: int,
        script_seconds: float,
        peers: Peers | None = None,
    ) -> None:
        self._zygote = Zygote(options)
        self._pool = Pool(self._zygote, workers, peers)
        self._references = References(self._pool.reference_worker)
        self._checker = Checker(self._zygote)
        self._models: Models | None = None
        self._script_seconds = script_seconds
        self._loaded: Future[tuple[dict[str, Any], Preparation]] = Future()
        threading.Thread(target=self._load, daemon=True).start()

    def close(self) -> None:
        self._zygote.close()

    def Describe(self, request: pb.DescribeRequest, context: Context) -> pb.DescribeResponse:
        description = self._ready(context)[0]
        return pb.DescribeResponse(
            target=to_proto(description["target"], model_pb2.Target),
            workers=self._pool.size,
            twins=[to_proto(twin, model_pb2.TwinForm) for twin in description["twins"]],
            bug_template=description["bug_template"],
            warnings=description["warnings"],
            stages=[to_proto(stage, program_pb2.StageProfile) for stage in description["stages"]],
            missing_stages=description["missing_stages"],
            common_apis=description["common_apis"],
            compiler_bug_template=description["compiler_bug_template"],
            has_references=description["has_references"],
            laws=[to_proto(law, pb.LawProfile) for law in description["laws"]],
            backends=self._models.backends.names if self._models else (),
        )

    def ListApis(
        self, request: pb.ListApisRequest, context: Context
    ) -> Iterator[pb.ListApisResponse]:
        listing = self._ready(context)[1].apis
        if request.peer:
            apis = self._guarded(context, lambda: self._pool.peers.apis(request.peer))
        else:
            if request.references:
                listing = functools.partial(reference_apis, self._pool)
            apis = [to_proto(api, model_pb2.Api) for api in self._guarded(context, listing)]
        return (pb.ListApisResponse(apis=piece) for piece in _pieces(apis))

    def Harvest(self, request: pb.HarvestRequest, context: Context) -> Iterator[pb.HarvestResponse]:
        preparation = self._ready(context)[1]
        progress: queue.Queue[Progress | None] = queue.Queue()
        thread = ThreadPoolExecutor(1)
        scope = Scope(tuple(sorted(request.apis)), request.traced_only, request.part, request.parts)
        work = thread.submit(preparation.seeds, scope, progress.put)
        work.add_done_callback(lambda _: progress.put(None))
        thread.shutdown(wait=False)
        while step := progress.get():
            yield pb.HarvestResponse(step=step.step, done=step.done, total=step.total)
        seeds, failures = self._guarded(context, work.result)
        for piece in _pieces(seeds):
            yield pb.HarvestResponse(seeds=[to_proto(seed, model_pb2.Seed) for seed in piece])
        readable = {name: why.encode(errors="replace").decode() for name, why in failures.items()}
        yield pb.HarvestResponse(failures=readable)

    def Admit(self, request: pb.AdmitRequest, context: Context) -> Iterator[pb.AdmitResponse]:
        harvest = self._guarded(context, self._ready(context)[1].harvest)
        calls = _calls(request.calls, context)
        self._guarded(context, lambda: harvest.from_calls(calls))
        if request.path:
            seconds = min(self._script_seconds, context.time_remaining() * _SCRIPT_SHARE)
            self._guarded(context, lambda: harvest.from_script(request.path, seconds))
        for piece in _pieces(harvest.all_seeds()):
            yield pb.AdmitResponse(seeds=[to_proto(seed, model_pb2.Seed) for seed in piece])
        yield pb.AdmitResponse(rejected=harvest.rejected(), warnings=harvest.warnings)

    def Verify(self, request: pb.VerifyRequest, context: Context) -> pb.VerifyResponse:
        job = from_proto(request, jobs.VerifyRequest)
        _check_source(job.source, job.seeds, context)
        return to_proto(self._on_worker(context, batches.verify, job), pb.VerifyResponse)

    def Fuzz(self, request: pb.FuzzRequest, context: Context) -> pb.FuzzResponse:
        _check_range(request, context)
        job = from_proto(request, jobs.FuzzRequest)
        _check_source(job.source, job.seeds, context)
        return to_proto(self._on_worker(context, batches.fuzz, job), pb.FuzzResponse)

    def Examine(self, request: pb.ExamineRequest, context: Context) -> pb.ExamineResponse:
        job = from_proto(request, jobs.ExamineRequest)
        _check_source(job.source, [job.disagreement] if job.disagreement else [], context)
        library = self._library(context)
        # Listing the APIs takes a worker, so it cannot wait until one is held.
        self._guarded(context, library.catalog)
        run = functools.partial(examine, library)
        return to_proto(self._on_worker(context, run, job), pb.ExamineResponse)

    def FuzzPrograms(
        self, request: pb.FuzzProgramsRequest, context: Context
    ) -> pb.FuzzProgramsResponse:
        _check_range(request, context)
        job, library = from_proto(request, jobs.FuzzProgramsRequest), self._library(context)
        _check_stage(library, job.stage, context)
        for ingredient in (*job.focus, *job.others):
            _check_source(ingredient.api, ingredient.seeds, context)
        run = functools.partial(fuzz_programs, library)
        return to_proto(self._on_worker(context, run, job), pb.FuzzProgramsResponse)

    def ExamineProgram(
        self, request: pb.ExamineProgramRequest, context: Context
    ) -> pb.ExamineProgramResponse:
        program, library = request.disagreement.program, self._library(context)
        if not (program.steps and program.calls and all(c.HasField("dict") for c in program.calls)):
            _refuse(context, "The request needs a program with a step, and a dict for each call.")
        _check_stage(library, request.disagreement.stage, context)
        job = from_proto(request, jobs.ExamineProgramRequest)
        run = functools.partial(examine_program, library)
        return to_proto(self._on_worker(context, run, job), pb.ExamineProgramResponse)

    def Study(self, request: pb.StudyRequest, context: Context) -> pb.StudyResponse:
        job, library = from_proto(request, jobs.StudyRequest), self._library(context)
        if job.round < 0:
            _refuse(context, "Rounds are numbered from 0.")
        if job.accuracy_of:
            _check_source(job.accuracy_of.api, job.accuracy_of.seeds, context)
            run = functools.partial(study_accuracy, library, self._references)
        elif self._models and job.models_of in self._guarded(context, library.catalog):
            run = functools.partial(Models.study, self._models)
        elif any(law.name == job.law for law in library.laws):
            run = functools.partial(study_law, library)
        else:
            _refuse(context, "The request needs an API, or one of the laws that Describe lists.")
        return to_proto(self._on_worker(context, run, job), pb.StudyResponse)

    def Check(self, request: check_pb2.CheckRequest, context: Context) -> check_pb2.CheckResponse:
        self._ready(context)
        job = from_proto(request, CheckRequest)
        checker = self._models or self._checker
        report = self._guarded(context, lambda: checker.check(job, context.is_active))
        return check_pb2.CheckResponse(report=to_proto(report, check_pb2.CheckReport))

    def Reduce(
        self, request: check_pb2.ReduceRequest, context: Context
    ) -> check_pb2.ReduceResponse:
        library = self._library(context)
        self._guarded(context, library.catalog)
        run = functools.partial(
            reduce_script, self._checker, library, self._references, context.is_active
        )
        report = self._on_worker(context, run, from_proto(request, ReduceRequest))
        return check_pb2.ReduceResponse(report=to_proto(report, check_pb2.CheckReport))

    def Run(self, request: pb.RunRequest, context: Context) -> pb.RunResponse:
        calls = _calls(request.calls, context)
        for call in calls:
            check_expression(call)
        if not 0 <= request.seconds <= MAX_CALL_SECONDS:
            _refuse(context, f"A call may be given from 0 to {MAX_CALL_SECONDS} seconds.")
        seconds = request.seconds or DEFAULT_SECONDS
        if request.from_peer:
            self._ready(context)
            run = functools.partial(self._pool.run_for_peer, seconds=seconds)
            outcomes = self._guarded(context, lambda: list(map(run, calls)))
        else:
            outcomes = self._on_worker(
                context, lambda w, job: w.collect("run", job), (calls, seconds)
            )
        return pb.RunResponse(outcomes=[to_proto(item, model_pb2.Outcome) for item in outcomes])

    def Replay(self, request: pb.ReplayRequest, context: Context) -> pb.ReplayResponse:
        if not request.finding.reproducer:
            _refuse(context, "The request needs a finding that has a reproducer.")
        job = from_proto(request, jobs.ReplayRequest)
        run = functools.partial(replay, self._library(context), self._zygote.options.device)
        run = functools.partial(Models.replay, self._models) if self._models else run
        return to_proto(self._on_worker(context, run, job), pb.ReplayResponse)

    def Draw(self, request: pb.DrawRequest, context: Context) -> pb.DrawResponse:
        _check_range(request, context)
        job = from_proto(request, jobs.DrawRequest)
        _check_source(job.source, job.seeds, context)
        return to_proto(self._on_worker(context, samples.draw, job), pb.DrawResponse)

    def Simplify(self, request: pb.SimplifyRequest, context: Context) -> pb.SimplifyResponse:
        job = from_proto(request.source, Api), from_proto(request.sample, jobs.Sample)
        _check_source(job[0], job[1:], context)
        simpler = self._on_worker(context, samples.simplify, job)
        return pb.SimplifyResponse(samples=[to_proto(sample, pb.Sample) for sample in simpler])

    def Compare(self, request: pb.CompareRequest, context: Context) -> pb.CompareResponse:
        job = from_proto(request, jobs.CompareRequest)
        _check_source(job.source, job.samples, context)
        if not all((job.reference, *(sample.outcome for sample in job.samples))):
            _refuse(context, "The request needs the reference target, and its outcomes.")
        run = functools.partial(changes.compare, self._ready(context)[0]["target"])
        return to_proto(self._on_worker(context, run, job), pb.CompareResponse)

    def GetUsage(self, request: pb.GetUsageRequest, context: Context) -> pb.GetUsageResponse:
        elsewhere = self._models.backends.cpu_seconds() if self._models else 0.0
        return pb.GetUsageResponse(cpu_seconds=self._pool.cpu_seconds() + elsewhere)

    def _load(self) -> None:
        try:
            description = self._zygote.start()
            options = self._zygote.options
            if options.device != "cpu":
                with self._pool.worker() as worker:
                    (devices,) = worker.collect("device", None)
                if options.device not in devices:
                    raise TargetError(
                        f"{options.library} finds no device {options.device!r} here. "
                        f"Give --device one of: {', '.join(devices)}."
                    )
            if description["backends"]:
                self._models = Models(self._zygote, description["backends"], self._checker)
                description["warnings"] += self._models.backends.warnings
            preparation = Preparation(self._zygote, self._pool, description["target"])
            self._loaded.set_result((description, preparation))
        except Exception as error:
            self._loaded.set_exception(error)

    def _ready(self, context: Context) -> tuple[dict[str, Any], Preparation]:
        return self._guarded(context, self._loaded.result)

    def _library(self, context: Context) -> Library:
        description, preparation = self._ready(context)
        name, errors = description["target"].library, description["check_errors"]
        compiling = description["tensor_type"], description["stages"]
        oracles = description["laws"], [Limit(*limit) for limit in description["limits"]]
        profiles = description["profiles"]
        return Library(name, profiles, errors, preparation.by_name, *compiling, *oracles)

    def _on_worker(self, context: Context, run: Callable[[Any, Any], T], job: object) -> T:
        def work() -> T:
            with self._pool.worker() as worker:
                if not context.is_active():
                    context.abort(grpc.StatusCode.CANCELLED, "The caller has gone.")
                return run(worker, job)

        self._ready(context)
        return self._guarded(context, work)

    def _guarded(self, context: Context, work: Callable[[], T]) -> T:
        try:
            return work()
        except TargetError as error:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
        except StoppingError:
            context.abort(grpc.StatusCode.UNAVAILABLE, "The executor is stopping.")
        except WorkerError as error:
            context.abort(grpc.StatusCode.INTERNAL, str(error)[-2000:])


def _pieces(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _PIECE] for start in range(0, len(items), _PIECE))


def _calls(calls: Sequence[Any], context: Context) -> list[Any]:
    if len(calls) > MAX_CALLS:
        _refuse(context, f"A request may hold {MAX_CALLS} calls, not {len(calls)}. Split it.")
    return [expr_from_proto(call) for call in calls]


def _check_range(
    request: pb.FuzzRequest | pb.DrawRequest | pb.FuzzProgramsRequest, context: Context
) -> None:
    if request.start < 0 or not 0 <= request.count <= MAX_CASES:
        _refuse(context, f"A batch may hold {MAX_CASES:,} cases, from an index of 0 or more.")


def _check_stage(library: Library, name: str, context: Context) -> None:
    names = [stage.name for stage in library.stages]
    if name not in names:
        _refuse(context, f"There is no stage {name[:64]!r} here. Choose from: {', '.join(names)}.")


def _check_source(source: Any, cases: Sequence[Any], context: Context) -> None:
    if source is None or not cases:
        _refuse(context, "The request needs a source and at least one call of it.")
    if not all(0 <= case.signature < len(source.signatures) for case in cases):
        _refuse(context, f"A call names a signature that {source.name} does not have.")


def _refuse(context: Context, message: str) -> NoReturn:
    context.abort(grpc.StatusCode.INVALID_ARGUMENT, message)
