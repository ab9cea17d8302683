"""The runner in a warm Docker or Podman container, which ends when its standard input closes."""

import os
import struct
import time
from contextlib import closing, suppress
from typing import Any

import docker
from docker.errors import DockerException, ImageNotFound
from docker.types import LogConfig

from deskcheck.sandbox import transport
from deskcheck.sandbox.protocol import Limits, SandboxError
from deskcheck.sandbox.runner.scratch import FOLDERS

LABEL = "deskcheck.sandbox"  # its value is the owner's process id

_FRAME = struct.Struct(">BxxxI")  # Docker's own: which stream, and how many bytes
_STDOUT = 1
_RUNNER_MB = 512  # for the warm interpreters, beside the program's own memory
_IMPORTS_MB = 4096  # for what they load once of a data set's own image
_MOST_PROCESSES = 128
_ABANDONED_SECONDS = 600
_PODMANS_FOLDERS = {"/run": "ro", "/var/tmp": "ro"}  # it would make them writable


class ContainerTransport:
    def __init__(self, limits: Limits, image: str = "") -> None:
        self.settings: dict[str, object] = {"place": "docker", "flags": []}
        self._errors = b""
        self._socket: Any = None
        self.id: str | None = None
        self._runner_mb = _RUNNER_MB + _IMPORTS_MB * bool(image)
        named_by = "a data set's `image`" if image else "DESKCHECK_SANDBOX_IMAGE"
        image = image or transport.image()
        try:
            self._api = docker.from_env().api
        except (DockerException, OSError) as error:
            raise SandboxError(f"no Docker engine answers ({_cause(error)})") from error
        try:
            self._start(image, limits)
        except (DockerException, OSError) as error:
            self.close()
            raise SandboxError(
                f'Docker cannot run the image "{image}" ({_cause(error)}); '
                f"{named_by} can name any image that has python3"
            ) from error

    def send(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        except OSError as error:
            raise transport.Lost(str(error)) from error

    def receive(self) -> bytes:
        while True:
            stream, size = _FRAME.unpack(self._read(_FRAME.size))
            data = self._read(size)
            if stream == _STDOUT:
                return data
            self._errors = (self._errors + data)[-4096:]

    def close(self) -> None:
        if self._socket:
            self._attachment._response.close()
            self._socket.close()
        if self.id:
            with suppress(DockerException, OSError):  # it is already removing itself
                self._api.remove_container(self.id, force=True, v=True)
        self._api.close()

    def _start(self, image: str, limits: Limits) -> None:
        self._remove_abandoned()
        try:
            self.id = self._create(image, limits)
        except ImageNotFound:
            docker.from_env().images.pull(image)
            self.id = self._create(image, limits)
        # Rootless Podman drops the limit where it cannot have a cgroup, and runs all the same.
        granted = self._api.inspect_container(self.id)
        self.settings["counted"] = granted["HostConfig"].get("PidsLimit") == _MOST_PROCESSES
        self.settings["image"] = granted["Image"]
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attachment: Any = self._api.attach_socket(self.id, streams)
        self._socket = getattr(self._attachment, "_sock", self._attachment)
        self._socket.settimeout(transport.SILENCE_SECONDS)
        self._api.start(self.id)

    def _create(self, image: str, limits: Limits) -> str:
        scratch_mb = len(FOLDERS) * transport.scratch_bytes(limits) >> 20
        memory = f"{limits.memory_mb + self._runner_mb + scratch_mb}m"
        # Podman refuses a limit on the number of files, which the one on memory then bounds.
        podman = any("Podman" in part["Name"] for part in self._api.version().get("Components", ()))
        scratch = transport.scratch_options(limits, count_files=not podman)
        host = self._api.create_host_config(
            auto_remove=True,
            network_mode="none",
            ipc_mode="none",
            tmpfs=dict.fromkeys(FOLDERS, f"{scratch},exec") | _PODMANS_FOLDERS,
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            pids_limit=_MOST_PROCESSES,
            log_config=LogConfig(type="none"),
        )
        container = self._api.create_container(
            image,
            transport.arguments(),
            entrypoint=["python3"],
            user="65534:65534",
            working_dir="/",
            stdin_open=True,  # and, as it is not detached, closed for good when we let go
            network_disabled=True,
            use_config_proxy=False,  # a proxy's address can hold a password
            healthcheck={"test": ["NONE"]},
            labels={LABEL: str(os.getpid())},
            host_config=host,
        )
        return str(container["Id"])

    def _remove_abandoned(self) -> None:
        """An owner killed between creating and starting leaves one that cannot remove itself."""
        for found in self._api.containers(all=True, filters={"label": LABEL, "status": "created"}):
            if time.time() - found["Created"] > _ABANDONED_SECONDS:
                with suppress(DockerException):
                    self._api.remove_container(found["Id"], v=True)

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                part = self._socket.recv(size - len(data))
            except OSError as error:
                raise transport.Lost(str(error)) from error
            if not part:
                raise transport.Lost(transport.last_words(self._errors))
            data += part
        return data


def lacks(image: str, may_pull: bool) -> str | None:
    """Why Docker cannot run this image, if it cannot."""
    try:
        with closing(docker.from_env()) as client:
            client.ping() if may_pull else client.images.get(image)
    except ImageNotFound:
        return f'Docker has no image "{image}"'
    except (DockerException, OSError):
        return f'no Docker engine answers, to run the image "{image}"'
    return None


def _cause(error: BaseException) -> str:
    """The engine's own words, or else the error at the bottom of the SDK's many layers."""
    while not getattr(error, "explanation", None) and error.__context__:
        error = error.__context__
    return str(getattr(error, "explanation", None) or error)
