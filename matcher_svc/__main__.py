"""Runs the matcher."""

import os

from deeprel.server import argument_parser, parse_options, serve
from deeprel.v1 import matcher_pb2_grpc
from matcher_svc.embedder import DEFAULT_MODEL, Embedder
from matcher_svc.service import Matcher


def main() -> None:
    parser = argument_parser("matcher", "Finds the APIs nearest to an API.")
    parser.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        metavar="NAME_OR_FOLDER",
        help="the sentence-transformers model (default: %(default)s)",
    )
    parser.add_argument(
        "--qdrant-url",
        default="",
        metavar="URL",
        help="a Qdrant server, with any key in $QDRANT_API_KEY (default: embedded, in memory)",
    )
    options = parse_options(parser)
    embedder = Embedder(options.model)
    # A query is too small for more threads to help, and idle ones spin. NumPy is not loaded yet.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    matcher = Matcher(embedder, options.qdrant_url)
    serve(
        options,
        "MatcherService",
        lambda server: matcher_pb2_grpc.add_MatcherServiceServicer_to_server(matcher, server),
        embedder.close,
    )


if __name__ == "__main__":
    main()
