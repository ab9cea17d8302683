"""Ray actors: model engines, and pools of sandboxes."""

import os

from deskcheck import telemetry

# A socket's path has at most 107 bytes, and Ray's own part of it takes up to 70.
_LONGEST_SOCKET_FOLDER = 37


def ray_is_embedded() -> bool:
    """Whether we start a private Ray, and join no cluster of the user's."""
    return os.environ.get("RAY_ADDRESS", "local") in ("", "local")


# Ray reads these when it is imported, and every import of it goes through this package.
telemetry.apply()
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # or `uv run` uploads the folder
if len(os.fsencode(os.environ.get("TMPDIR", ""))) > _LONGEST_SOCKET_FOLDER:
    os.environ.setdefault("RAY_TMPDIR", "/tmp")
    os.environ.setdefault("VLLM_RPC_BASE_PATH", "/tmp")
if ray_is_embedded():
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # listen on loopback only
    os.environ.setdefault("RAY_worker_niceness", "0")  # at its usual 15, they are easily starved
    os.environ.setdefault("RAY_gcs_server_port_wait_time_s", "120")
    os.environ.setdefault("RAY_worker_register_timeout_seconds", "300")
    os.environ.setdefault("VLLM_HOST_IP", "127.0.0.1")
