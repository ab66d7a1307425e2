"""etcd and Kubernetes' API server, controllers and scheduler, as children of this process."""

import contextlib
import json
import secrets
import socket
import subprocess

from tests.chart.release import wait_for

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
SERVICES = "10.96.0.0/24"


class ControlPlane(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self._processes = {}

    def spawn(self, program, *arguments):
        with (self.folder / f"{program}.log").open("w") as log:
            process = subprocess.Popen(
                [program, *arguments], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._processes[program] = self.enter_context(process)
        self.callback(process.kill)

    def wait(self, *arguments):
        """Until kubectl succeeds with these arguments."""

        def succeeds():
            for program, process in self._processes.items():
                assert process.poll() is None, (self.folder / f"{program}.log").read_text()[-2000:]
            command = ["kubectl", f"--kubeconfig={self.kubeconfig}", *arguments]
            return subprocess.run(command, capture_output=True).returncode == 0

        wait_for(succeeds, " ".join(arguments))

    def start(self, address, controllers):
        folder, (store, peer, port) = self.folder, _free_ports(3)
        key, certificate = folder / "accounts.key", folder / "apiserver.crt"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        self._admit(f"https://{address}:{port}", certificate)
        self.spawn(
            "etcd",
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls=http://127.0.0.1:{store}",
            f"--advertise-client-urls=http://127.0.0.1:{store}",
            f"--listen-peer-urls=http://127.0.0.1:{peer}",
        )
        self.spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{store}",
            f"--bind-address={address}",
            f"--advertise-address={address}",
            f"--secure-port={port}",
            f"--cert-dir={folder}",
            f"--token-auth-file={folder}/tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-cluster-ip-range={SERVICES}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            # The cache needs a newer etcd than conda-forge has.
            "--watch-cache=false",
            # A Service cannot point to loopback.
            f"--endpoint-reconciler-type={'none' if address == '127.0.0.1' else 'lease'}",
        )
        self.wait("get", "--raw=/readyz")
        common = (f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false")
        self.spawn("kube-scheduler", *common)
        self.spawn(
            "kube-controller-manager",
            *common,
            f"--controllers={controllers}",
            f"--root-ca-file={certificate}",
            f"--service-account-private-key-file={key}",
            f"--flex-volume-plugin-dir={folder}/flex",
        )
        self.wait("get", "serviceaccount/default")

    def _admit(self, server, certificate):
        token = secrets.token_hex(16)
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        cluster = {"server": server, "certificate-authority": str(certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]
