"""The manifests, given to a real API server whose controllers make their pods. There is no kubelet:
each container's command runs here, in the image, on a simulated machine."""

import json
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.jobs import free_port, node, wait_for
from support.packages import Image, finish, open_to_all, succeed
from support.program import BUILD, ROOT, execute
from support.simulator import SMALL_BUFFERS

pytestmark = pytest.mark.dist

TOOLS = BUILD / "kubernetes" / "bin"
MANIFESTS = ROOT / "packaging" / "kubernetes"
RESTRICTED = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
ACCOUNT = "--as=system:serviceaccount:busmeter:busmeter-detector"


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.daemons = folder, stack, {}
        ports = set()
        while len(ports) < 3:
            ports.add(free_port())
        client, peer, port = ports
        token = secrets.token_hex()
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        succeed(["openssl", "genrsa", "-out", folder / "key", "2048"])
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "certs/apiserver.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "config").write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))
        store, peers = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
        self.start(
            f"etcd --listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peers}"
            f" --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"
        )
        self.wait(lambda: execute([TOOLS / "etcdctl", "--endpoints", store, "endpoint", "health"]).code == 0)
        self.start(
            f"kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=certs"
            " --token-auth-file=tokens --authorization-mode=RBAC --allow-privileged"
            " --service-account-key-file=key --service-account-signing-key-file=key"
            " --service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24"
        )
        self.wait(lambda: self.attempt("get", "--raw=/readyz").code == 0)
        self.start(
            "kube-controller-manager --kubeconfig=config --secure-port=0 --leader-elect=false"
            " --controllers=job,daemonset,serviceaccount"
        )

    def start(self, line):
        name, *words = line.split()
        with open(self.folder / f"{name}.log", "w") as log:
            daemon = subprocess.Popen([TOOLS / name, *words], cwd=self.folder, env={}, stdout=log, stderr=log)
        self.daemons[name] = self.stack.enter_context(daemon)
        self.stack.callback(daemon.kill)

    def wait(self, condition):
        def look():
            for name, daemon in self.daemons.items():
                assert daemon.poll() is None, (self.folder / f"{name}.log").read_text()[-4000:]
            return condition()

        return wait_for(look)

    def attempt(self, *words, **options):
        env = {**dict.fromkeys(os.environ), "HOME": self.folder, "KUBECONFIG": self.folder / "config"}
        return execute([TOOLS / "kubectl", *words], env=env, **options)

    def __call__(self, *words, **options):
        run = self.attempt("--warnings-as-errors", *words, **options)
        assert run.code == 0, run.err
        return run.out

    def get(self, namespace, kind):
        return json.loads(self("--namespace", namespace, "get", kind, "--output=json"))["items"]

    def create(self, namespace, text):
        self("--namespace", namespace, "create", "--validate=strict", "--filename=-", input=text)

    def namespace(self, name):
        """One that admits only the least privileged pods."""
        self("create", "namespace", name, "--save-config")
        self("label", "namespace", name, *RESTRICTED)
        self.wait(lambda: self.get(name, "serviceaccounts"))
        return name

    def pods(self, namespace, count=1):
        return self.wait(lambda: len(pods := self.get(namespace, "pods")) == count and pods)


class Pod:
    """Does a kubelet's part for a pod as the server has it."""

    def __init__(self, cluster, image, pod, machine):
        self.cluster, self.image, self.pod, self.spec = cluster, image, pod, pod["spec"]
        self.folder = Path(tempfile.mkdtemp(dir=image.folder))
        self.env = image.machine({**SMALL_BUFFERS, **machine}, self.folder / "machine")
        for volume in self.spec.get("volumes", []):
            (self.folder / volume["name"]).mkdir()
            if "configMap" in volume:
                for name, text in self.named("configmaps", volume["configMap"]["name"])["data"].items():
                    (self.folder / volume["name"] / name).write_text(text)
        open_to_all(self.folder)
        # In place of the images that are not ours: glibc and a shell, but no busmeter.
        self.foreign = shutil.copytree(
            image.root, self.folder / "foreign", symlinks=True, ignore=shutil.ignore_patterns("busmeter*")
        )

    def named(self, kind, name):
        items = self.cluster.get(self.pod["metadata"]["namespace"], kind)
        return next(item for item in items if item["metadata"]["name"] == name)

    def value(self, entry):
        source = entry.get("valueFrom", {})
        if reference := source.get("secretKeyRef"):
            return self.named("secrets", reference["name"])["data"][reference["key"]]
        if reference := source.get("fieldRef"):
            # No scheduler has given it a node.
            node_name = f"node-of-{self.pod['metadata'].get('name')}"
            found = {**self.pod, "spec": {"nodeName": node_name, **self.pod["spec"]}}
            for quoted, plain in re.findall(r"\['(.*)'\]|(\w+)", reference["fieldPath"]):
                found = found[quoted or plain]
            return found
        return entry.get("value", "")

    def start(self, container, command=None, env=None, mounts=()):
        variables = {entry["name"]: self.value(entry) for entry in container.get("env", [])}
        mounts = [
            *mounts,
            *(
                (self.folder / mount["name"], mount["mountPath"], not mount.get("readOnly"))
                for mount in container.get("volumeMounts", [])
            ),
        ]
        limits = container["resources"].get("limits", {})
        if "nvidia.com/gpu" in limits or "NVIDIA_VISIBLE_DEVICES" in variables:
            mounts.append((self.folder / "machine/lib", "/usr/local/nvidia/lib64", False))
        return self.image.start(
            command or [*container["command"], *container.get("args", [])],
            {**self.env, **variables, **(env or {})},
            mounts,
            root=None if container["image"].endswith("/busmeter") else self.foreign,
            user=self.spec["securityContext"]["runAsUser"],
        )

    def initialise(self):
        (container,) = self.spec["initContainers"]
        return finish(self.start(container))

    def start_main(self, **options):
        (container,) = self.spec["containers"]
        return self.start(container, **options)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture(scope="module")
def place(cluster):
    """place(pod, machine) is that pod on a simulated machine."""
    with tempfile.TemporaryDirectory(prefix="busmeter-image-") as folder:
        image = Image(Path(folder))
        yield lambda pod, machine: Pod(cluster, image, pod, machine)


def manifest(name):
    return (MANIFESTS / f"{name}.yaml").read_text()


def eight(last=None):
    return {"gpus": [{}] * 7 + [last or {}], "memory": 256 << 20}


def verdict(run):
    return run.code, run.out.splitlines()[-1].split(":")[0]


@pytest.fixture(scope="module")
def check(cluster):
    cluster.create(cluster.namespace("check"), manifest("check").replace("NODE", "n1"))
    return cluster.pods("check")[0]


@pytest.mark.parametrize(
    ("machine", "expected"),
    [(eight(), (0, "pass")), (eight({"up": 14}), (1, "fail")), ({"gpus": [{}]}, (1, "fail"))],
)
def test_the_check_job_ends_with_the_verdict(check, place, machine, expected):
    assert check["spec"]["nodeSelector"] == {"kubernetes.io/hostname": "n1"}
    assert verdict(finish(place(check, machine).start_main())) == expected


def test_the_check_job_burns_when_it_is_given_a_time(cluster, check, place):
    text = manifest("check").replace("NODE", "n1").replace('"8"', '"1"')
    text = cluster("set", "env", "--local", "--filename=-", "--output=yaml", "BURN=10s", input=text)
    cluster.create(cluster.namespace("burn"), text)
    machine = {"gpus": [{}], "faults": [{"kind": "miscalculate"}]}
    assert verdict(finish(place(cluster.pods("burn")[0], machine).start_main())) == (3, "fail")
    assert verdict(finish(place(check, machine).start_main(env={"GPUS": 1}))) == (0, "pass")


@pytest.fixture(scope="module")
def gate(cluster):
    cluster.create(cluster.namespace("gate"), manifest("gate"))
    return cluster.pods("gate")[0]


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        (eight(), (0, "pass")),
        (eight({"hidden_topology": True, "compute_mode": "prohibited"}), (0, "inconclusive")),
        (eight({"ecc_errors": 2}), (1, "fail")),
        ({"gpus": [{}], "no_cuda": True, "no_nvml": True}, (1, "fail")),
    ],
)
def test_the_gate_stops_training_only_for_a_fault(gate, place, machine, expected):
    pod = place(gate, machine)
    assert verdict(pod.initialise()) == expected
    assert finish(pod.start_main()).code == 0
    assert gate["spec"]["initContainers"][0]["resources"] == gate["spec"]["containers"][0]["resources"]


@pytest.fixture(scope="module")
def collectives(cluster):
    name = cluster.namespace("collectives")
    token = f"--from-literal=token={secrets.token_hex()}"
    cluster("--namespace", name, "create", "secret", "generic", "busmeter-collectives", token)
    cluster.create(name, manifest("collectives"))
    (job,) = cluster.get(name, "jobs")
    assert job["spec"]["parallelism"] == job["spec"]["completions"]
    return sorted(cluster.pods(name, job["spec"]["completions"]), key=lambda pod: pod["spec"]["hostname"])


@pytest.mark.parametrize(("keys", "code"), [({}, 0), ({"nccl": {"network": 5}}, 1)])
def test_the_indexed_job_measures_collectives_across_its_pods(cluster, collectives, place, keys, code):
    pods = [
        place(pod, node(hostname=pod["spec"]["hostname"], free_memory=8 << 30, **keys)) for pod in collectives
    ]
    # The names that the cluster's DNS would have.
    (service,) = cluster.get("collectives", "services")
    hosts = pods[0].folder / "hosts"
    hosts.write_text(
        "".join(
            f"127.0.0.1 {pod['spec']['hostname']}.{service['metadata']['name']}\n"
            for pod in collectives
            if service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
            and pod["spec"]["subdomain"] == service["metadata"]["name"]
        )
    )
    master = next(e["value"] for e in pods[0].spec["containers"][0]["env"] if e["name"] == "MASTER_ADDR")
    assert hosts.read_text().startswith(f"127.0.0.1 {master}\n")
    assert [pod.initialise().code for pod in pods] == [0, 0]
    # The pods share this machine's ports.
    options = {"env": {"MASTER_PORT": free_port()}, "mounts": [(hosts, "/etc/hosts", False)]}
    with ExitStack() as stack:
        processes = [pod.start_main(**options) for pod in pods]
        for process in processes:
            stack.callback(process.kill)
        first, second = map(finish, processes)
    assert (first.code, second.code, second.out) == (code, code, ""), first.out + first.err + second.err
    assert "all-reduce" in first.out and "4 GPUs on 2 hosts" in first.out, first.out
    assert "node-of-busmeter-collectives-1" in first.out


@pytest.fixture(scope="module")
def detector(cluster):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}}
    cluster.create("default", json.dumps({**runtime, "handler": "nvidia"}))
    for metadata in ({"name": "n1", "labels": {"nvidia.com/gpu.present": "true"}}, {"name": "no-gpus"}):
        cluster.create("default", json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": metadata}))
    cluster.namespace("busmeter")
    cluster("apply", "--validate=strict", "--filename", MANIFESTS / "node-problem-detector.yaml")
    (pod,) = cluster.pods("busmeter")
    return {**pod, "spec": {**pod["spec"], "nodeName": "n1"}}


@pytest.mark.parametrize(
    ("machine", "extra", "code", "start"),
    [
        ({"gpus": [{"busy": True}], "kernel_log": "unreadable"}, [], 0, "pass: "),
        ({"gpus": [{}, {"power_limit": 400}]}, [], 0, "warn: power-limit"),
        ({"gpus": [{}, {"ecc_errors": 2}]}, [], 1, "fail: ecc"),
        ({"gpus": [{}], "lost_gpus": 1}, [], 1, "fail: "),
        ({"gpus": [{}], "no_cuda": True, "no_nvml": True}, [], 1, "fail: "),
        (
            {"gpus": [{}], "fail_call": {"name": "nvmlInit_v2", "error": "hang"}},
            ["--timeout=1s"],
            1,
            "fail: NVML hangs",
        ),
        ({"gpus": [{}], "kernel_log": "unreadable"}, ["--require=kernel-log"], 2, "inconclusive: "),
        ({"gpus": [{}]}, ["--no-such-option"], 2, "no verdict, and exit code 2: "),
    ],
)
def test_the_plugin_speaks_the_detectors_protocol(detector, place, machine, extra, code, start):
    # The capability `utility` brings NVML without CUDA.
    pod = place(detector, {**machine, "no_cuda": True})
    assert pod.initialise().code == 0
    (container,) = pod.spec["containers"]
    path = container["command"][1].removeprefix("--config.custom-plugin-monitor=")
    config = json.loads(finish(pod.start(container, ["cat", path])).out)
    (rule,) = config["rules"]
    assert [condition["type"] for condition in config["conditions"]] == [rule["condition"]]
    run = finish(pod.start(container, [rule["path"], *rule["args"], *extra]))
    assert (run.code, run.out[: len(start)], run.out.count("\n")) == (code, start, 1), run.out + run.err
    assert len(run.out) <= config["pluginConfig"]["max_output_length"]


def test_the_detector_may_set_a_condition_and_little_else(cluster, detector):
    def may(*words):
        return cluster.attempt(ACCOUNT, "auth", "can-i", *words).code == 0

    # The authoriser learns of a new role a moment after it is made.
    cluster.wait(lambda: may("get", "nodes"))
    assert may("patch", "nodes", "--subresource=status") and may("create", "events")
    assert not (may("patch", "nodes") or may("get", "secrets") or may("create", "pods"))
    assert "nvidia.com/gpu" not in detector["spec"]["containers"][0]["resources"]["limits"]


def test_host_access_is_valid_and_is_more_than_the_namespace_allows(cluster, detector):
    patch = ("patch", "daemonset", "busmeter-detector", "--patch-file", MANIFESTS / "host-access.patch.yaml")
    run = cluster.attempt("--namespace=busmeter", *patch, "--dry-run=server", "--output=json")
    assert run.code == 0 and "would violate PodSecurity" in run.err, run.err
    spec = json.loads(run.out)["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    assert spec["hostNetwork"] and container["securityContext"]["privileged"]
    assert {mount["mountPath"] for mount in container["volumeMounts"]} == {
        "/dev/kmsg",
        "/busmeter",
        "/config",
    }
