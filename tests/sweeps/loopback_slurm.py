"""A real SLURM cluster of one node, on loopback."""

import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sweep_tools import wait_for

PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch")

_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
# A requeued job waits for its old credential to expire, which by default takes two minutes.
AuthInfo=socket={home}/munge.sock,cred_expire=10
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/ctld.pid
SlurmdPidFile={home}/d.pid
SlurmctldLogFile={home}/ctld.log
SlurmdLogFile={home}/d.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
MessageTimeout=5
MaxArraySize={max_array_size}
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES State=UP
# Its jobs wait for ever, and so cost nothing.
PartitionName=closed Nodes=ALL State=DOWN
"""


def say(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout.strip()


def jobs(fields="%i", states="PENDING,RUNNING,COMPLETING"):
    return say("squeue", "-hr", f"--states={states}", f"--format={fields}").splitlines()


class Cluster:
    def __init__(self):
        self.daemons = {}

    def start(self, *command):
        self.daemons[command[0]] = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def stop(self, name):
        daemon = self.daemons.pop(name)
        daemon.terminate()
        daemon.wait()

    def start_controller(self, *flags):
        self.start("slurmctld", "-D", *flags)
        wait_for(lambda: subprocess.run(["squeue"], capture_output=True).returncode == 0)

    def close(self):
        try:
            if "slurmctld" in self.daemons:
                wait_for(lambda: not jobs() or say("scancel", "--me"))
        finally:
            for name in reversed(list(self.daemons)):
                self.stop(name)


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def loopback_cluster(setenv, max_array_size=1001):
    with tempfile.TemporaryDirectory() as folder:  # Short, since a socket's path has a limit.
        home = Path(folder)
        home.chmod(0o755)
        for name in ("state", "spool"):
            (home / name).mkdir()
        host = socket.gethostname().partition(".")[0]
        conf = _CONF.format(host=host, home=home, ports=_free_ports(2), max_array_size=max_array_size)
        (home / "slurm.conf").write_text(conf)
        setenv("SLURM_CONF", str(home / "slurm.conf"))
        say("mungekey", "-c", "-k", home / "munge.key")
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        cluster = Cluster()
        try:
            cluster.start("munged", "--foreground", "--force", f"--socket={home}/munge.sock", *files)
            wait_for((home / "munge.sock").exists)
            cluster.start_controller()
            cluster.start("slurmd", "-D")
            wait_for(lambda: say("sinfo", "-h", "-p", "debug", "-o", "%t") == "idle")
            yield cluster
        finally:
            cluster.close()
