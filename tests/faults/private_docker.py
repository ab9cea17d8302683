"""A Docker engine that the tests may kill. Every container on it is theirs."""

import os
import subprocess

import psutil

from deskcheck.sandbox.transport import DEFAULT_IMAGE
from tests.command import alive, wait_until

IMAGE = os.environ.get("DESKCHECK_SANDBOX_IMAGE") or DEFAULT_IMAGE


class PrivateDocker:
    def __init__(self, folder):
        self.socket = folder / "docker.sock"
        self._folder = folder
        self._daemon = None

    def __enter__(self):
        (self._folder / "daemon.json").write_text("{}")
        self.start()
        return self

    def __exit__(self, *_):
        self.start()  # only a running engine can clear up after one that was killed
        self._daemon.terminate()
        self._daemon.wait(60)
        for mount in reversed(psutil.disk_partitions(all=True)):
            if mount.mountpoint.startswith(f"{self._folder}/"):
                subprocess.run(["umount", mount.mountpoint], check=True)

    def __call__(self, *arguments, check=True, stdin=None):
        command = ["docker", "-H", f"unix://{self.socket}", *arguments]
        return subprocess.run(
            command, stdin=stdin, capture_output=True, text=True, check=check, timeout=180
        )

    def copy_image(self):
        """From the machine's own engine, which is only read."""
        with subprocess.Popen(["docker", "save", IMAGE], stdout=subprocess.PIPE) as saving:
            self("load", stdin=saving.stdout)

    def start(self):
        if self._daemon:
            return
        folder = self._folder
        # In a network namespace of its own, as `--bridge=none` deletes another engine's bridge.
        command = ["unshare", "--net", "dockerd", "--bridge=none", "--iptables=false"]
        command += ["--ip6tables=false", "--ip-forward=false", "--ip-masq=false"]
        command += [f"--config-file={folder}/daemon.json", "--containerd-namespace=faults"]
        command += [f"--data-root={folder}/data", f"--exec-root={folder}/run"]
        command += [f"--pidfile={folder}/pid", f"--host=unix://{self.socket}"]
        with (folder / "log").open("w") as log:
            self._daemon = subprocess.Popen(command, stdout=log, stderr=log)

        def answers():
            assert self._daemon.poll() is None, (folder / "log").read_text()
            return self("version", check=False).returncode == 0

        wait_until(answers)

    def kill(self):
        children = psutil.Process(self._daemon.pid).children()
        self._daemon.kill()
        self._daemon.wait()
        self._daemon = None
        wait_until(lambda: not alive(children))  # its containerd goes with it
        for stale in "pid", "run/containerd/containerd.pid":
            (self._folder / stale).unlink(missing_ok=True)

    def containers(self):
        return self("ps", "--quiet").stdout.split()
