"""Jobs of several tasks on simulated nodes, which meet over loopback."""

import socket
import time

from support.program import STUCK_SECONDS
from support.simulator import SimulatedMachine

# For the tests that wait for it to pass. It must still cover the tasks' start on a busy machine.
SHORT_TIMEOUT = "10s"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def node(gpus=2, nics=2, **keys):
    """A sound node on an NVLink switch, with a NIC of 400 Gb/s beside each of its first GPUs."""
    ports = [{"near": f"gpu{i}"} for i in range(min(nics, gpus))]
    return {"gpus": [{}] * gpus, "nvlinks": {}, "peer": {"direct": 395}, "nics": ports, **keys}


def wait_for(condition):
    give_up = time.monotonic() + STUCK_SECONDS
    while not (found := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.01)
    return found


def serious(run):
    return sorted((f["code"], f["host"]) for f in run.findings() if f["severity"] != "note")


class Job:
    """The nodes are n1, n2 and so on. A launcher is a function from a task's numbers to its environment."""

    def __init__(self, folder, machines, tasks_per_node=1):
        self.nodes = [
            SimulatedMachine({"hostname": f"n{i}", **machine}, folder / f"n{i}")
            for i, machine in enumerate(machines, 1)
        ]
        self.per_node = tasks_per_node
        self.size = len(machines) * tasks_per_node
        self.port = free_port()
        self.processes = {}

    def plain(self, task):
        return {
            "RANK": task,
            "WORLD_SIZE": self.size,
            "LOCAL_RANK": task % self.per_node,
            "LOCAL_WORLD_SIZE": self.per_node,
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": self.port,
        }

    def start(self, task, *arguments, launcher=None, env=None):
        variables = {**(launcher or self.plain)(task), **(env or {})}
        self.processes[task] = self.nodes[task // self.per_node].start(*arguments, env=variables)
        return self.processes[task]

    def finish(self):
        """Each task's run, in order. None may leave a process behind."""
        tasks = sorted(self.processes)
        return [self.nodes[task // self.per_node].finish(self.processes.pop(task)) for task in tasks]

    def run(self, *arguments, without=(), **options):
        for task in range(self.size):
            if task not in without:
                self.start(task, *arguments, **options)
        return self.finish()

    def collectives(self, *arguments, **options):
        """Task 0's run. The others must print no report, and end as it does."""
        first, *others = self.run("collectives", "--format", "json", *arguments, **options)
        assert [(run.code, run.out) for run in others] == [(first.code, "")] * len(others), [
            r.err for r in others
        ]
        return first
