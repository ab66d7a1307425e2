import os
import subprocess
import sys
import tempfile

import grpc
import pytest

from deeprel.channel import connect
from deeprel.model.relation import Relation, TwinForm, TwinStyle
from deeprel.v1 import model_pb2, synth_pb2, synth_pb2_grpc
from deeprel.wire import from_proto, to_proto
from synth_svc.synthesize import synthesize
from tests.synth.sketch import X, api, seeded


@pytest.fixture(scope="module", params=["1", "2"], ids="hash seed {}".format)
def synth(request):
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/synth"
        command = [sys.executable, "-m", "synth_svc", "--listen", address, "--lifeline"]
        environment = {**os.environ, "PYTHONHASHSEED": request.param}
        process = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)
        with process, connect(address) as channel:
            grpc.channel_ready_future(channel).result(60)
            yield synth_pb2_grpc.SynthServiceStub(channel)
    assert process.returncode == 0


def message(side):
    seeds = [to_proto(seed, model_pb2.Seed) for seed in side.seeds]
    return synth_pb2.SeededApi(api=to_proto(side.api, model_pb2.Api), seeds=seeds)


def test_every_process_proposes_the_same(synth):
    source = api("lib.f", "(p, q, r, dim=0)", snippets=("lib.h(q, p) + r",))
    source = seeded(source, {"p": X, "q": X, "r": X})
    partners = [seeded(api("lib.g", "(u, v, w, z, axis=1)")), seeded(api("lib.k", "(u, v, w)"))]
    mentioned, twin = api("lib.h", "(u, v)"), TwinForm("layout", "strided", TwinStyle.EACH_INPUT)
    request = synth_pb2.SynthesizeRequest(
        source=message(source),
        partners=map(message, partners),
        mentioned=[to_proto(mentioned, model_pb2.Api)],
        twins=[to_proto(twin, model_pb2.TwinForm)],
    )
    response = synth.Synthesize(request)
    found = [from_proto(candidate, Relation) for candidate in response.candidates]
    assert found == synthesize(source, partners, [mentioned], [twin])
    assert {r.origin for r in found} == {"arguments", "constant", "template", "twin"}
    assert response.cpu_seconds > 0


def test_a_request_without_a_source_is_refused(synth):
    with pytest.raises(grpc.RpcError) as error:
        synth.Synthesize(synth_pb2.SynthesizeRequest())
    assert error.value.code() is grpc.StatusCode.INVALID_ARGUMENT
