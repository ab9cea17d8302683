"""The runner in an Apptainer container, for clusters that have no Docker and give no root."""

import os
import re
import shutil

from deskcheck.sandbox import transport
from deskcheck.sandbox.local import METHODS, ProcessLink
from deskcheck.sandbox.protocol import SandboxError

# No `--net`: many sites forbid network namespaces, and the runner refuses sockets itself.
_FLAGS = ["--containall", "--no-eval", "--no-mount", "home,cwd,hostfs,bind-paths", "--pwd", "/"]
_AS_ROOT = ["--no-privs", "--add-caps", "SYS_ADMIN,SYS_CHROOT,SETUID"]  # to confine, then dropped
# Apptainer takes any flag from the environment, and sites bind their file systems that way.
_SETS_A_FLAG = re.compile(r"(APPTAINER|SINGULARITY)(?!_(CACHEDIR|CONFIGDIR|TMPDIR|DOCKER_\w+)$)")


class ApptainerTransport(ProcessLink):
    def __init__(self, methods: tuple[str, ...] = METHODS, image: str = "") -> None:
        """The container hides the host's files. `methods` add to that, where they are allowed."""
        program = shutil.which("apptainer")
        if not program:
            raise SandboxError(
                "`apptainer` is not on PATH; load its module, or install it from conda-forge"
            )
        flags = _FLAGS if os.getuid() else _FLAGS + _AS_ROOT
        source = image_source(image or transport.image())
        super().__init__(
            [program, "--quiet", "exec", *flags, source, "python3"],
            {name: value for name, value in os.environ.items() if not _SETS_A_FLAG.match(name)},
            {"place": "apptainer", "flags": [], "methods": methods},
        )


def image_source(image: str) -> str:
    """A file, a folder or one of Apptainer's own addresses. Any other name is a Docker image's."""
    if os.path.exists(image):
        return os.path.abspath(image)
    if re.match(r"\w+://|(docker|oci)(-archive|-daemon):", image):
        return image
    if image.endswith(".sif") or image.startswith(("/", ".", "~")):
        raise SandboxError(
            f'the image "{image}" does not exist; make it with '
            f"`apptainer pull FILE.sif docker://{transport.DEFAULT_IMAGE}`, "
            "where every node can read it"
        )
    return f"docker://{image}"
