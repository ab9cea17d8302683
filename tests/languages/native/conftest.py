import pytest

from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import Limits, SandboxError


@pytest.fixture(scope="package", params=["local", "docker"])
def confined(request):
    """Executes with short limits, on this machine's toolchains and in their images."""
    try:
        sandbox = open_sandbox(request.param, Limits(cpu_seconds=1, memory_mb=256))
    except SandboxError as error:
        pytest.skip(str(error))
    with sandbox:
        yield sandbox.execute
