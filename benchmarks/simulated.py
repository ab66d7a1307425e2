"""Services that take their real time and send messages of their real size, but run nothing.

The sizes are the means of a campaign on all of torch: a source has 3 seeds and 13 relations, a
batch's request is 7 kB, and a source's first batch, the one with the most news, returns 1.3 kB.
"""

import asyncio
import itertools
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc

from deeprel.model.expr import Name, Param, Tensor, call
from deeprel.v1 import executor_pb2 as ex
from deeprel.v1 import executor_pb2_grpc, matcher_pb2, matcher_pb2_grpc, synth_pb2, synth_pb2_grpc
from deeprel.v1 import model_pb2 as pb
from deeprel.wire import expr_to_proto

PARAMETERS = ("input", "other", "dim", "keepdim")
RELATIONS = 13
VERIFY_SECONDS = 0.12
EXAMINE_SECONDS = 0.15
BATCHES_PER_DISAGREEMENT = 50


def seed(api: str) -> pb.Seed:
    tensors = {name: Tensor("float32", (4, 5), random.randbytes(80)) for name in PARAMETERS[:2]}
    return pb.Seed(api=api, arguments={k: expr_to_proto(v) for k, v in tensors.items()})


class Simulation(
    executor_pb2_grpc.ExecutorServiceServicer,
    matcher_pb2_grpc.MatcherServiceServicer,
    synth_pb2_grpc.SynthServiceServicer,
):
    """Each connection is an executor with one worker."""

    def __init__(self, sources: int, batch_seconds: float) -> None:
        self.batches = 0
        self.request_bytes = self.response_bytes = 0
        # When each job began and ended.
        self.jobs: list[tuple[float, float]] = []
        self._names = [f"lib.{random.randbytes(5).hex()}" for _ in range(sources)]
        self._batch_seconds = batch_seconds
        self._free_at: defaultdict[str, float] = defaultdict(float)
        self._corpora = itertools.cycle([[seed("lib.any") for _ in range(5)] for _ in range(99)])
        self._right = expr_to_proto(call(Name("lib.partner"), *map(Param, PARAMETERS * 3)))

    def register(self, server: grpc.aio.Server) -> None:
        executor_pb2_grpc.add_ExecutorServiceServicer_to_server(self, server)
        matcher_pb2_grpc.add_MatcherServiceServicer_to_server(self, server)
        synth_pb2_grpc.add_SynthServiceServicer_to_server(self, server)
        health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)

    async def Describe(self, request: Any, context: Any) -> ex.DescribeResponse:
        target = pb.Target(library="lib", version="1", device="cpu", build="simulated")
        return ex.DescribeResponse(target=target, workers=1)

    async def GetUsage(self, request: Any, context: Any) -> ex.GetUsageResponse:
        return ex.GetUsageResponse()

    async def ListApis(self, request: Any, context: Any) -> AsyncIterator[ex.ListApisResponse]:
        signatures = [pb.Signature(parameters=[pb.Parameter(name=name) for name in PARAMETERS])]
        yield ex.ListApisResponse(
            apis=[
                pb.Api(name=n, signatures=signatures, summary="x" * 200, weight=1)
                for n in self._names
            ]
        )

    async def Harvest(self, request: Any, context: Any) -> AsyncIterator[ex.HarvestResponse]:
        yield ex.HarvestResponse(seeds=map(seed, self._names * 3))

    async def BuildIndex(self, request: Any, context: Any) -> matcher_pb2.BuildIndexResponse:
        return matcher_pb2.BuildIndexResponse(index="index", cached=True)

    async def Match(self, request: Any, context: Any) -> matcher_pb2.MatchResponse:
        near = random.sample(self._names, min(request.top_k, len(self._names)))
        return matcher_pb2.MatchResponse(neighbours=[{"api": name} for name in near])

    async def Synthesize(self, request: Any, context: Any) -> synth_pb2.SynthesizeResponse:
        partners = itertools.cycle(partner.api.name for partner in request.partners)
        return synth_pb2.SynthesizeResponse(
            candidates=[
                pb.Relation(
                    source=request.source.api.name,
                    partner=partner,
                    right=self._right,
                    call=f"{partner}(#1, #2, #3, keepdim=#4, variant={number})",
                    kind=pb.RELATION_KIND_VALUE,
                )
                for number, partner in zip(range(RELATIONS), partners, strict=False)
            ]
        )

    async def Verify(self, request: ex.VerifyRequest, context: Any) -> ex.VerifyResponse:
        await self._work(context, VERIFY_SECONDS)
        return ex.VerifyResponse(relations=request.candidates)

    async def Fuzz(self, request: ex.FuzzRequest, context: Any) -> ex.FuzzResponse:
        seconds = self._batch_seconds * random.uniform(0.9, 1.1)
        await self._work(context, seconds)
        self.batches += 1
        response = ex.FuzzResponse(
            counts=ex.Counts(**dict.fromkeys(("cases", "valid_cases", "pair_tests"), 500)),
            corpus=next(self._corpora),
            learned=[random.randbytes(21).hex() for _ in range(6)],
            agreed=[400] * len(request.relations),
            dismissed={"rounding": 3, "ties": 1},
            seconds=seconds,
        )
        if self.batches % BATCHES_PER_DISAGREEMENT == 0:
            arguments = response.corpus[0].arguments
            response.disagreements.add(
                group=str(self.batches), fault=pb.FAULT_VALUE, arguments=arguments
            )
        self.request_bytes += request.ByteSize()
        self.response_bytes += response.ByteSize()
        return response

    async def Examine(self, request: ex.ExamineRequest, context: Any) -> ex.ExamineResponse:
        await self._work(context, EXAMINE_SECONDS)
        finding = pb.Finding(
            fingerprints=[request.disagreement.group],
            level=pb.LEVEL_BUG,
            fault=pb.FAULT_VALUE,
            apis=[request.source.name],
            reproducer="x" * 1000,
        )
        return ex.ExamineResponse(finding=finding)

    async def _work(self, context: Any, seconds: float) -> None:
        now, executor = time.monotonic(), context.peer()
        began = max(now, self._free_at[executor])
        self._free_at[executor] = began + seconds
        self.jobs.append((began, began + seconds))
        await asyncio.sleep(began + seconds - now)
