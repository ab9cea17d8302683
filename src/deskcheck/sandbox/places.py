"""Where a toolchain runs: in its language's image, or confined on this machine."""

import glob
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from deskcheck.sandbox.apptainer import ApptainerTransport
from deskcheck.sandbox.local import LocalTransport
from deskcheck.sandbox.protocol import Limits, SandboxError, SandboxKind, Toolchain
from deskcheck.sandbox.transport import Transport

Start = Callable[[Limits], Transport]

# Not the whole of the folder above `bin`, which may be the user's home.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "conf", "release", "*-linux-gnu")
_SYSTEM = ("/usr/include", "/usr/libexec")


def place_for(
    kind: SandboxKind, toolchain: Toolchain, environment: str
) -> tuple[SandboxKind, Start]:
    variable = f"DESKCHECK_{toolchain.name.upper()}_IMAGE"
    own = environment.removeprefix("image:") if environment.startswith("image:") else ""
    named = own or os.environ.get(variable, "")
    faults = []
    if own and kind == "local":
        raise SandboxError(f"the data set's `image` ({own}) cannot be used in the local sandbox")
    if kind == "apptainer":
        if named:
            return kind, lambda limits: ApptainerTransport(image=named)
        faults.append(f"set {variable} to an image made from deploy/{toolchain.name}.Dockerfile")
    if kind in ("auto", "docker"):
        from deskcheck.sandbox import container  # the SDK is slow to import

        # Our own name is never pulled, as anybody could publish an image under it.
        image = named or f"deskcheck-{toolchain.name}"
        if (named and (own or kind == "docker")) or not (
            fault := container.lacks(image, bool(named))
        ):
            return "docker", partial(container.ContainerTransport, image=image)
        build = f"docker build -t {image} - < deploy/{toolchain.name}.Dockerfile"
        faults.append(f"{fault}; make it with `{build}`")
    if kind in ("auto", "local"):
        if not (missing := [name for name in toolchain.programs if not shutil.which(name)]):
            return "local", partial(_local, toolchain, _homes(toolchain))
        faults.append(f"`{missing[0]}` is not on PATH; install {toolchain.needs}")
    raise SandboxError(f"there is no {toolchain.name} toolchain: " + ". Or else, ".join(faults))


def _homes(toolchain: Toolchain) -> list[Path]:
    """The folders above its programs' `bin`. A version manager's shim is asked for the real one."""
    found = [shutil.which(name) or "" for name in toolchain.programs]
    if toolchain.locate:
        try:
            said = subprocess.run(
                toolchain.locate, capture_output=True, text=True, timeout=60, check=True
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise SandboxError(f"the {toolchain.name} toolchain does not start: {error}") from None
        found[0] = f"{said.stdout.strip()}/bin/{toolchain.programs[0]}"
    return list(dict.fromkeys(Path(program).resolve().parents[1] for program in found))


def _local(toolchain: Toolchain, homes: list[Path], limits: Limits) -> Transport:
    wanted = [f"{glob.escape(str(home))}/{part}" for home in homes for part in _PARTS]
    link = LocalTransport()
    link.settings["readable"] = [
        path for pattern in (*wanted, *_SYSTEM, *toolchain.reads) for path in glob.glob(pattern)
    ]
    link.settings["variables"] = {
        "PATH": ":".join([*(f"{home}/bin" for home in homes), "/usr/bin", "/bin"]),
        # There is no /proc, by which a program would find the libraries beside it.
        "LD_LIBRARY_PATH": ":".join(f"{home}/lib" for home in homes),
    }
    return link
