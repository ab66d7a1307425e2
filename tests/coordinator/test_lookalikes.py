from coordinator.campaign.lookalikes import Lookalikes
from deeprel.v1.model_pb2 import Api, Parameter, Signature


def api(name, *parameters):
    return Api(
        name=name, signatures=[Signature(parameters=[Parameter(name=p) for p in parameters])]
    )


def test_close_spellings_and_rare_parameters_make_partners():
    source = api("lib.isodd", "x", "strictly")
    others = [api(f"lib.{name}", "x") for name in ("isoddish", "add", "cut", "mul", "sum")]
    others += [api("lib.far.isodder", "x"), api("lib.parity", "x", "strictly")]
    assert Lookalikes([source, *others]).of(source) == ["lib.isoddish", "lib.parity"]
