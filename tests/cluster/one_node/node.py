"""Runs the command in its arguments against a one-node cluster. It must be inside the box."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.chart.control_plane import SERVICES, ControlPlane

WORK = Path(os.environ["WORK"])
ADDRESS, PODS = "10.200.0.1", "10.244.0.0/24"
# The kubelet insists on these settings of the whole machine, so it is shown files that have them.
SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def prepare_machine():
    if os.access("/proc/sys/vm/overcommit_memory", os.W_OK) or run("ip", "route"):
        sys.exit("A kubelet would change this machine. Run this inside the box.")
    for command in (
        "hostname node",
        "ip link add node0 type bridge",
        f"ip address add {ADDRESS}/24 dev node0",
        "ip link set node0 up",
        f"ip route add {SERVICES} dev node0",
    ):
        run(*command.split())
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    files = {f"/proc/sys/{name}": str(value) for name, value in SYSCTLS.items()}
    files["/etc/hosts"] = f"127.0.0.1 localhost\n{ADDRESS} node\n"
    for path, content in files.items():
        run("mount", "--bind", write(Path("/run/shown", Path(path).name), content), path)


def start_containerd(plane):
    bridge = {"type": "bridge", "bridge": "pods0", "isDefaultGateway": True, "hairpinMode": True}
    bridge["ipam"] = {"type": "host-local", "subnet": PODS}
    network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}
    write(plane.folder / "cni" / "pods.conflist", network)
    config = f"""
        version = 2
        root = "{WORK}/containerd"
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "localhost/pause:test"
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{plane.folder}/cni" }}
    """
    plane.spawn("containerd", "--config", write(plane.folder / "containerd.toml", config))


def load_images(plane):
    """containerd's folder is kept from run to run, so that only new layers need to be copied."""
    ctr = ("ctr", "--namespace=k8s.io")
    if left := run(*ctr, "containers", "list", "--quiet").split():
        run(*ctr, "containers", "delete", *left)
    # podman does not write a layer that seems to be there, and containerd does not ask for it.
    layout = plane.folder / "images"
    blobs = layout / "blobs" / "sha256"
    blobs.mkdir(parents=True)
    for kept in WORK.glob("containerd/*.content/blobs/sha256/*"):
        (blobs / kept.name).symlink_to(kept)
    save = (Path(__file__).with_name("podman"), "save", "-q", "--format=oci-dir", "--uncompressed")
    for line in (WORK / "images").read_text().splitlines():
        run(*save, f"--output={layout}", line.split()[0])
    new = [path.relative_to(layout) for path in blobs.iterdir() if not path.is_symlink()]
    tar = ["tar", "-C", layout, "-c", "oci-layout", "index.json", *new]
    with subprocess.Popen(tar, stdout=subprocess.PIPE) as archive:
        run(*ctr, "images", "import", "-", stdin=archive.stdout)
    shutil.rmtree(layout)


def start_node(plane):
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": False,
        "oomScoreAdj": 0,
        "maxOpenFiles": 4096,
        "volumePluginDir": f"{plane.folder}/flex",
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "50Mi"},
        # Nothing outside the box can reach it.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
    }
    access = f"--kubeconfig={plane.kubeconfig}"
    config = write(plane.folder / "kubelet.json", kubelet)
    plane.spawn("kubelet", access, f"--config={config}", f"--node-ip={ADDRESS}")
    plane.spawn(
        "kube-proxy",
        access,
        f"--cluster-cidr={PODS}",
        "--proxy-mode=iptables",
        "--oom-score-adj=0",
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
    )
    zone = f"kubernetes cluster.local {{\nkubeconfig {plane.kubeconfig} test\n}}"
    corefile = write(plane.folder / "Corefile", f".:53 {{\nbind {ADDRESS}\n{zone}\n}}\n")
    plane.spawn("coredns", "-conf", corefile)
    plane.wait("wait", "node/node", "--for=condition=Ready", "--timeout=0")


def offer_volumes(plane):
    """Nothing provisions volumes here, so claims find these."""
    node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    for name in (f"volume-{number}" for number in range(4)):
        (plane.folder / name).mkdir()
        spec = {
            "capacity": {"storage": "10Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": str(plane.folder / name)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [node]}},
        }
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}}
        run("kubectl", "create", "--filename=-", input=json.dumps({**volume, "spec": spec}))


def main():
    prepare_machine()
    folder = WORK / "node"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700)
    with ControlPlane(folder) as plane:
        os.environ["KUBECONFIG"] = str(plane.kubeconfig)
        os.environ["DEEPREL_TEST_POSTGRES_IMAGE"] = "localhost/postgres:test"
        start_containerd(plane)
        plane.start(ADDRESS, "*")
        load_images(plane)
        start_node(plane)
        offer_volumes(plane)
        return subprocess.run(sys.argv[1:]).returncode


if __name__ == "__main__":
    sys.exit(main())
