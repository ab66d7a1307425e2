"""Runs the synthesizer."""

from deeprel.server import argument_parser, parse_options, serve
from deeprel.v1 import synth_pb2_grpc
from synth_svc.service import Synthesizer


def main() -> None:
    options = parse_options(argument_parser("synth", "Proposes relations between APIs."))
    serve(
        options,
        "SynthService",
        lambda server: synth_pb2_grpc.add_SynthServiceServicer_to_server(Synthesizer(), server),
    )


if __name__ == "__main__":
    main()
