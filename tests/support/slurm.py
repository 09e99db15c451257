"""A real Slurm of simulated nodes, in namespaces of its own.

Its network has only loopback, so every port is free and nothing reaches it from outside. Its daemons and jobs
all descend from one process, and the kernel ends them with it.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support.program import BUSMETER, ROOT, SIMULATOR, execute

HEALTH_CHECK = ROOT / "slurm" / "busmeter-health-check"
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
PATIENCE_SECONDS = 120

CONFIGURATION = """
ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/%n/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/%n/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
GresTypes=gpu
MessageTimeout=60
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0
PartitionName=all Nodes=ALL Default=YES
"""

# The second address is for getaddrinfo, which takes a host with only 127.0.0.1 to have no IPv4.
# Slurm wants a device file for each GPU, and never opens it; these are null and zero.
BOOT = """
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname head
mount --bind hosts /etc/hosts
mount -t tmpfs none devices
mknod devices/gpu0 c 1 3
mknod devices/gpu1 c 1 5
mungekey --create --keyfile munge.key
munged --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" --pid-file "$PWD/munge.pid" \\
    --seed-file "$PWD/munge.seed" --log-file "$PWD/munge.log"
slurmctld -D &
until scontrol ping; do sleep 0.1; done
for node; do
    unshare --uts sh -c 'hostname "$0" && exec slurmd -D -N "$0"' "$node" &
done
touch booted
wait
"""

# busmeter on the machine that its node's folder describes. It waits while that folder has a file called hold.
BUSMETER_OF_NODE = """#!/bin/sh
node={0}/$(uname -n)
touch "$node/started"
while [ -e "$node/hold" ]; do sleep 0.1; done
BUSMETER_SIM_LIBS={0}/libraries TMPDIR={0}/work exec {0}/tests/sim/run "$node/machine.json" \\
    {0}/busmeter "$@"
"""


def write_program(path, text):
    path.write_text(text)
    path.chmod(0o755)


def wait_until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.1)


class Cluster:
    """`machines` has each node's name and machine. `hooks` names the settings that run the health check."""

    def __init__(self, folder, machines, hooks=(), settings="", options=""):
        self.folder = folder
        self.nodes = list(machines)
        self.work = folder / "work"
        self.env = {"PATH": f"{folder}/bin:{PATH}", "SLURM_CONF": str(folder / "slurm.conf")}
        self._install(options)
        lines = [CONFIGURATION.format(folder), settings]
        lines += [f"{hook}={folder}/health-check" for hook in hooks]
        for port, (node, machine) in enumerate(machines.items(), 7001):
            (folder / node / "spool").mkdir(parents=True)
            (folder / node).chmod(0o777)
            self.set_machine(node, machine)
            lines.append(f"NodeName={node} NodeAddr=127.0.0.1 Port={port} CPUs=4 Gres=gpu:2")
        (folder / "slurm.conf").write_text("\n".join(lines) + "\n")
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/devices/gpu[0-1]\n")
        (folder / "hosts").write_text(f"127.0.0.1 localhost head {' '.join(machines)}\n")

    def _install(self, options):
        """Jobs run as nobody, who may not be able to reach the checkout."""
        folder = self.folder
        for name in ("bin", "devices", "libraries", "state", "work"):
            (folder / name).mkdir()
        folder.chmod(0o755)
        shutil.chown(self.work, "nobody")
        shutil.copy(BUSMETER, folder)
        # The simulator reads the drivers' declarations in src/.
        for part in (SIMULATOR.parent, ROOT / "tests" / "fakes" / "sim", ROOT / "src"):
            shutil.copytree(part, folder / part.relative_to(ROOT))
        for library in Path(os.environ["BUSMETER_SIM_LIBS"]).glob("*.so*"):
            shutil.copy(library, folder / "libraries")
        write_program(folder / "bin" / "busmeter", BUSMETER_OF_NODE.format(folder))
        write_program(folder / "bin" / "logger", f'#!/bin/sh\necho "$4" >>{folder}/$(uname -n)/syslog\n')
        shutil.copy(HEALTH_CHECK, folder / "health-check")
        (folder / "health-check.conf").write_text(
            f"PATH={folder}/bin:$PATH\nSLURM_CONF={folder}/slurm.conf\n"
            f"STATE_DIRECTORY={folder}/$SLURMD_NODENAME/run\nOPTIONS='{options}'\n"
        )

    def __enter__(self):
        apart = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
        with (self.folder / "log").open("w") as log:
            self.keeper = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *apart, "sh", "-c", BOOT, "boot", *self.nodes],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.wait_until(lambda: (self.folder / "booted").exists() or self.keeper.poll() is not None)
            assert self.keeper.poll() is None, self.log()
            self.wait_until(lambda: not any(re.search("UNKNOWN|RESPOND", self.state(n)) for n in self.nodes))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        # The namespace's first process ends only after all the others, and the keeper after it.
        if self.keeper.poll() is None:
            for first in self._children():
                os.kill(int(first), signal.SIGKILL)
        self.keeper.wait()

    def _children(self):
        return execute(["pgrep", "--parent", self.keeper.pid]).out.split()

    def log(self):
        return (self.folder / "log").read_text()[-6000:]

    def wait_until(self, condition):
        wait_until(condition, self.log)

    def command(self, *words, user="root"):
        (first,) = self._children()
        enter = ["nsenter", "--target", first, "--net", "--uts", "--pid", "--mount", f"--wdns={self.work}"]
        become = ["setpriv", "--reuid", user, "--regid", "nogroup", "--clear-groups"]
        env = [f"{key}={value}" for key, value in self.env.items()]
        return [*enter, *become, "env", "-i", *env, f"HOME={self.work}", f"TMPDIR={self.work}", *words]

    def admin(self, *words):
        run = execute(self.command(*words))
        assert run.code == 0, run.err
        return run.out

    def user(self, *words):
        return execute(self.command(*words, user="nobody"), stdin=subprocess.DEVNULL)

    def health_check(self, node):
        """The command that runs it as slurmd does, between the controller's rounds."""
        script = f"hostname {node} && exec env -i SLURMD_NODENAME={node} {self.folder}/health-check"
        return self.command("unshare", "--uts", "sh", "-c", script)

    def state(self, node):
        return re.search(r"State=(\S+)", self.admin("scontrol", "show", "node", node))[1]

    def reason(self, node):
        return self.admin("sinfo", "--noheader", "--nodes", node, "--format", "%E").strip()

    def set_machine(self, node, machine):
        (self.folder / node / "machine.json").write_text(json.dumps(machine))

    def syslog(self, node):
        path = self.folder / node / "syslog"
        return path.read_text().splitlines() if path.exists() else []
