import functools
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, nullcontext

import pytest

from deskcheck.sandbox.apptainer import ApptainerTransport
from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.local import METHODS, LocalTransport
from deskcheck.sandbox.protocol import Limits, SandboxError

SYSTEM_PYTHON = "/usr/bin/python3"


@functools.cache
def _why_no_docker():
    import docker

    try:
        docker.from_env().ping()
    except (docker.errors.DockerException, OSError) as error:
        return f"no Docker engine: {error}"
    return None


@contextmanager
def apptainer():
    """Its image is named apart from Docker's, and must be at hand: the tests pull nothing."""
    image = os.environ.get("DESKCHECK_TEST_APPTAINER_IMAGE")
    if not image or not shutil.which("apptainer"):
        pytest.skip("needs apptainer, and an image's path in DESKCHECK_TEST_APPTAINER_IMAGE")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deskcheck.sandbox.apptainer.image_source", lambda _: image)
        yield


@pytest.fixture(scope="session", params=["local", "docker", "apptainer"])
def kind(request):
    if request.param == "docker" and _why_no_docker():
        pytest.skip(_why_no_docker())
    with apptainer() if request.param == "apptainer" else nullcontext():
        yield request.param


@pytest.fixture(scope="session")
def sandbox(kind):
    with open_sandbox(kind) as opened:
        yield opened


@pytest.fixture(
    scope="session",
    params=[
        *("docker", "namespaces", "landlock", "namespaces unprivileged", "landlock unprivileged"),
        *("apptainer unprivileged", "apptainer-alone unprivileged"),
    ],
)
def confined(request):
    """A sandbox for each means of confinement, with that means alone."""
    method, *unprivileged = request.param.split()
    if method == "docker" and _why_no_docker():
        pytest.skip(_why_no_docker())
    if unprivileged and (os.getuid() or not os.path.exists(SYSTEM_PYTHON)):
        pytest.skip("only root can try another user, with a Python that this user may read")

    def start():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DESKCHECK_TEST_SECRET", "planted")
            if unprivileged:
                nobody = functools.partial(subprocess.Popen, user=65534, group=65534)
                patch.setattr(subprocess, "Popen", nobody)
                patch.setattr(sys, "executable", SYSTEM_PYTHON)
            if method.startswith("apptainer"):
                patch.setenv("APPTAINER_BIND", tempfile.gettempdir())  # as a site's module might
                patch.setenv("APPTAINERENV_DESKCHECK_SECRET", "planted")
                patch.setenv("https_proxy", "http://DESKCHECK:planted@127.0.0.1:9")
                with apptainer():
                    return ApptainerTransport(METHODS if method == "apptainer" else ())
            return LocalTransport((method,))

    try:
        opened = open_sandbox("docker") if method == "docker" else Sandbox("local", start, Limits())
    except SandboxError as error:
        if "cannot be hidden" not in str(error):
            raise
        pytest.skip(str(error))
    with opened:
        yield opened
