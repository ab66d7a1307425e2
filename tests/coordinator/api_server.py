"""A stand-in for the part of the Kubernetes API that the coordinator uses, over real HTTP."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

DEPLOYMENTS = "/apis/apps/v1/namespaces/fuzz/deployments"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/fuzz/endpointslices"


class ApiServer(ThreadingHTTPServer):
    def __init__(self, kubeconfig: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.deployments: dict[str, Any] = {}
        self.slices: dict[str, Any] = {}
        self.events: list[Any] = []
        self.selectors: set[str] = set()
        self.forbidden = False
        self.changed = threading.Condition()
        cluster = {"server": f"http://127.0.0.1:{self.server_port}"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "current-context": "test",
        }
        kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def deploy(self, target: str, replicas: int, **notes: str) -> None:
        annotations = {f"deeprel.io/{key.replace('_', '-')}": notes[key] for key in notes}
        metadata = {**_metadata(f"executor-{target}", target), "annotations": annotations}
        self.deployments[metadata["name"]] = {"metadata": metadata, "spec": {"replicas": replicas}}

    def replicas(self, target: str) -> int:
        return self.deployments[f"executor-{target}"]["spec"]["replicas"]

    def list_pod(self, target: str, port: int, ready: bool = True) -> None:
        """Each pod has a slice of its own, since all share one address."""
        self._change(
            "ADDED", target, port, [{"addresses": ["127.0.0.1"], "conditions": {"ready": ready}}]
        )

    def list_no_pod(self, target: str) -> None:
        self._change("ADDED", target, 0, None)

    def unlist_pod(self, target: str, port: int) -> None:
        self._change("DELETED", target, port, None)

    def expire_watches(self) -> None:
        self._publish("ERROR", {"code": 410, "reason": "Expired", "message": "too old"})

    def _change(self, kind: str, target: str, port: int, endpoints: Any) -> None:
        item = {
            "metadata": _metadata(f"{target}-{port}", target),
            "addressType": "IPv4",
            "endpoints": endpoints,
            "ports": [{"name": "metrics", "port": 1}, {"name": "grpc", "port": port}]
            if port
            else None,
        }
        with self.changed:
            self.slices[f"{target}-{port}"] = item
            if kind == "DELETED":
                del self.slices[f"{target}-{port}"]
            self._publish(kind, item)

    def _publish(self, kind: str, item: Any) -> None:
        with self.changed:
            self.events.append({"type": kind, "object": item})
            self.changed.notify_all()


def _metadata(name: str, target: str) -> dict[str, Any]:
    return {"name": name, "labels": {"deeprel.io/target": target}}


class _Handler(BaseHTTPRequestHandler):
    server: ApiServer
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        url, server = urlsplit(self.path), self.server
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        server.selectors.add(query["labelSelector"])
        if server.forbidden:
            self._answer({"kind": "Status", "code": 403}, 403)
        elif "watch" in query:
            self._watch(int(query["resourceVersion"]))
        else:
            with server.changed:
                items = {DEPLOYMENTS: server.deployments, SLICES: server.slices}[url.path].values()
                version = {"resourceVersion": str(len(server.events))}
                self._answer({"metadata": version, "items": list(items)})

    def do_PATCH(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert self.headers["Content-Type"].endswith("merge-patch+json")
        name = self.path.removeprefix(f"{DEPLOYMENTS}/").removesuffix("/scale")
        self.server.deployments[name]["spec"] = body["spec"]
        self._answer(body)

    def log_message(self, *_: object) -> None:
        pass

    def _answer(self, body: Any, status: int = 200) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def _watch(self, told: int) -> None:
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.close_connection = True
        while True:
            with self.server.changed:
                while len(self.server.events) <= told:
                    self.server.changed.wait()
            line = json.dumps(self.server.events[told]).encode() + b"\n"
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            if self.server.events[told]["type"] == "ERROR":
                return
            told += 1
