"""What we ship for clusters, against its schemas and against the product that it deploys."""

import re
import subprocess
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from deskcheck import telemetry
from deskcheck.sweep import read_sweep
from deskcheck.sweep.models import PROVIDERS
from deskcheck.workers import engines
from deskcheck.workers.engines import ENGINES
from tests.command import BIN

ROOT = Path(__file__).resolve().parents[2]
KUBERNETES = "1.33"
CLUSTER = ROOT / "infra/kuberay/cluster.yaml"
COMPOSE = ROOT / "deploy/compose.yaml"
SWEEPS = list(ROOT.glob("deploy/sweeps/*.yaml"))

# No package ships RayCluster's schema. These are the fields that we use, from KubeRay's reference.
RAY_FIELDS = {
    *("rayVersion", "enableInTreeAutoscaling", "autoscalerOptions", "headGroupSpec"),
    *("workerGroupSpecs", "version", "idleTimeoutSeconds", "env", "groupName", "replicas"),
    *("minReplicas", "maxReplicas", "rayStartParams", "template"),
}


def groups_of(cluster):
    return [cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]]


def kubernetes_faults(path):
    faults, objects = [], []
    for found in yaml.safe_load_all(path.read_text()):
        if found["kind"] != "RayCluster":
            objects.append(found)
            continue
        groups = groups_of(found)
        for part in found["spec"], found["spec"]["autoscalerOptions"], *groups:
            faults += [f"unknown field {name}" for name in part.keys() - RAY_FIELDS]
        objects += [{"apiVersion": "v1", "kind": "Pod", **group["template"]} for group in groups]
    for one in objects:
        try:
            kubernetes_validate.validate(one, KUBERNETES, strict=True)
        except kubernetes_validate.ValidationError as error:
            faults.append(error.message)
    return "\n".join(faults)


def tool(name, *flags):
    def faults(path):
        done = subprocess.run([BIN / name, *flags, path], cwd=ROOT, capture_output=True, text=True)
        return done.stdout + done.stderr if done.returncode else ""

    return faults


CHECKS = {
    "infra/kuberay/*.yaml": kubernetes_faults,
    "deploy/compose.yaml": tool("check-jsonschema", "--builtin-schema=vendor.compose-spec"),
    "deploy/*.Dockerfile": tool("hadolint"),
    "deploy/*.sh": tool("shellcheck"),
    "infra/slurm/*": tool("shellcheck"),
    ".ci/run": tool("shellcheck", "--external-sources", "--check-sourced"),
    ".ci/v*.sh": tool("shellcheck"),
    ".github/workflows/*": tool("check-jsonschema", "--builtin-schema=vendor.github-workflows"),
}
CHECK_OF = {
    str(path.relative_to(ROOT)): check
    for pattern, check in CHECKS.items()
    for path in ROOT.glob(pattern)
}


@pytest.mark.parametrize("name", sorted(CHECK_OF))
def test_each_file_passes_its_check(name):
    assert CHECK_OF[name](ROOT / name) == ""


@pytest.mark.parametrize(
    ("name", "right", "wrong", "complaint"),
    [
        ("infra/kuberay/cluster.yaml", "mountPath: /cache", "mountpath: /cache", "mountPath"),
        ("infra/kuberay/cluster.yaml", "maxReplicas: 4", "maxReplica: 4", "maxReplica"),
        ("infra/kuberay/network.yaml", "policyTypes", "policyType", "policyType"),
        ("deploy/compose.yaml", "shm_size", "shm-size", "shm-size"),
        ("deploy/sandbox.Dockerfile", "numpy==", "numpy #", "DL3013"),
        ("infra/slurm/sweep.sbatch", 'rm -rf "$scratch"', "rm -rf $scratch/$1", "SC2086"),
    ],
)
def test_a_broken_file_fails_its_check(tmp_path, name, right, wrong, complaint):
    broken = tmp_path / Path(name).name
    broken.write_text((ROOT / name).read_text().replace(right, wrong))
    assert re.search(complaint, CHECK_OF[name](broken), re.IGNORECASE)


@pytest.mark.parametrize("path", sorted(SWEEPS), ids=lambda path: path.name)
def test_each_shipped_sweep_is_valid(path, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")  # so the engine need not be installed here
    for model in read_sweep(path).models:
        engines.check(model)


def test_the_images_and_the_cluster_follow_the_lock_file_and_stay_quiet():
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    locked = {(package["name"], package["version"]) for package in packages}
    assert ("ray", yaml.safe_load(CLUSTER.read_text())["spec"]["rayVersion"]) in locked
    sandbox = (ROOT / "deploy/sandbox.Dockerfile").read_text()
    assert ("numpy", re.search(r"numpy==(\S+)", sandbox)[1]) in locked
    worker = (ROOT / "deploy/worker.Dockerfile").read_text()
    cuda = re.search(r"nvidia/cuda:(\d+\.\d+\.)", worker)[1]
    assert any(name == "cuda-toolkit" and version.startswith(cuda) for name, version in locked)
    assert {f"{name}={value}" for name, value in telemetry.SETTINGS.items()} <= set(worker.split())


def test_compose_opens_only_prefect_on_loopback_and_demands_its_secrets():
    services = yaml.safe_load(COMPOSE.read_text())["services"]
    assert [port for one in services.values() for port in one.get("ports", ())] == [
        "127.0.0.1:4200:4200"
    ]
    assert "PREFECT_SERVER_API_AUTH_STRING" in services["prefect"]["environment"]
    for service in services.values():
        for name, value in service.get("environment", {}).items():
            if re.search("PASSWORD|TOKEN|AUTH|KEY", name):
                assert value is None or re.fullmatch(r"\$\{\w+:\?.*\}", value), name


def test_compose_keeps_prefects_leases_on_a_volume():
    prefect = yaml.safe_load(COMPOSE.read_text())["services"]["prefect"]
    settings = prefect["environment"]
    assert settings["PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE"].endswith(".filesystem")
    kept = [volume.split(":")[1] for volume in prefect["volumes"]]
    assert any(Path(settings["PREFECT_HOME"]).is_relative_to(folder) for folder in kept)


def test_every_ray_pod_has_the_token_its_volumes_and_the_network_policy():
    cluster = yaml.safe_load(CLUSTER.read_text())
    policy = yaml.safe_load((CLUSTER.parent / "network.yaml").read_text())["spec"]
    ours = {"matchLabels": {"ray.io/cluster": cluster["metadata"]["name"]}}
    assert (policy["podSelector"], policy["ingress"]) == (ours, [{"from": [{"podSelector": ours}]}])
    claims = yaml.safe_load_all((CLUSTER.parent / "volumes.yaml").read_text())
    claimed = {claim["metadata"]["name"] for claim in claims}
    token, _ = cluster["spec"]["autoscalerOptions"]["env"]
    assert token["name"] == "RAY_AUTH_TOKEN" and "value" not in token
    for group in groups_of(cluster):
        pod = group["template"]["spec"]
        assert token in pod["containers"][0]["env"]
        volumes = {volume["name"]: volume for volume in pod.get("volumes", ())}
        containers = pod["containers"] + pod.get("initContainers", [])
        assert {m["name"] for c in containers for m in c.get("volumeMounts", ())} == volumes.keys()
        for volume in volumes.values():
            if claim := volume.get("persistentVolumeClaim"):
                assert claim["claimName"] in claimed


def test_only_pods_that_are_given_gpus_see_any_or_offer_any():
    hidden = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}
    for group in groups_of(yaml.safe_load(CLUSTER.read_text())):
        [ray] = group["template"]["spec"]["containers"]
        given = "nvidia.com/gpu" in ray["resources"]["limits"]
        assert group["rayStartParams"].get("num-gpus") == (None if given else "0")
        assert (hidden in ray["env"]) != given


def test_rays_autoscaler_reads_the_cluster_as_we_mean_it():
    from ray.autoscaler._private.kuberay import autoscaling_config

    cluster = yaml.safe_load(CLUSTER.read_text())
    cluster["metadata"]["namespace"] = "default"
    config = autoscaling_config._derive_autoscaling_config_from_ray_cr(cluster)
    kinds = config["available_node_types"]
    offers = {
        name: (kind["resources"].get("GPU", 0), kind["resources"].get("sandbox", 0))
        for name, kind in kinds.items()
    }
    assert offers == {"headgroup": (0, 0), "driver": (0, 0), "gpu": (8, 0), "sandbox": (0, 8)}
    assert kinds["sandbox"]["min_workers"] > 0  # or sandboxes would start where there is no Docker
    most = kinds["gpu"]["max_workers"] * 8
    for path in SWEEPS:
        assert all((m.gpus or 0) * (m.replicas or 1) <= most for m in read_sweep(path).models)


def test_compose_passes_on_what_each_provider_reads():
    passed = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["worker"][
        "environment"
    ]
    for engine in (ENGINES[f"{provider}-api"] for provider in PROVIDERS):
        assert {*engine.key_variables, engine.url_variable} <= passed.keys()
