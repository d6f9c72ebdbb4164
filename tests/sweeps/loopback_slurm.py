"""Real SLURM clusters of one node each, on loopback."""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sweep_tools import wait_for

PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch")
ACCOUNTING_PROGRAMS = ("slurmdbd", "mariadbd")

_CONF = """
ClusterName={name}
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
# A requeued job waits for its old credential to expire, which by default takes two minutes.
AuthInfo=socket={munge},cred_expire=10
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
{more}
"""
_ACCOUNTING = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={port}
AccountingStoragePass={munge}
AccountingStorageEnforce=limits,qos
"""
_DBD_CONF = """
AuthInfo=socket={munge}
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={port}
CommunicationParameters=NoInAddrAny
SlurmUser=root
PidFile={home}/dbd.pid
LogFile={home}/dbd.log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
"""
_DATABASE_OPTIONS = ("--skip-networking", "--skip-grant-tables", "--debug-no-sync", "--innodb-log-file-size=8M")
_SYSTEM_TABLES = Path("/usr/share/mysql/mysql_system_tables.sql")


def say(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout.strip()


def succeeds(*command, **options):
    return subprocess.run(command, capture_output=True, **options).returncode == 0


def jobs(fields="%i", states="PENDING,RUNNING,COMPLETING", **options):
    return say("squeue", "-hr", f"--states={states}", f"--format={fields}", **options).splitlines()


def sacctmgr(*words):
    return say("sacctmgr", "--immediate", *words)


class Daemons:
    """Programs that share one slurm.conf."""

    def __init__(self, home):
        self.home, self.conf, self.running = home, home / "slurm.conf", {}

    @property
    def env(self):
        return os.environ | {"SLURM_CONF": str(self.conf)}

    def start(self, *command, **variables):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.running[command[0]] = subprocess.Popen(command, env=self.env | variables, **quiet)

    def stop(self, name):
        daemon = self.running.pop(name)
        daemon.terminate()
        daemon.wait()

    def close(self):
        for name in reversed(list(self.running)):
            self.stop(name)


class Cluster(Daemons):
    def __init__(self, site, name, max_array_size=1001, more=""):
        super().__init__(site.home / name)
        for folder in ("state", "spool"):
            (self.home / folder).mkdir(parents=True)
        host, munge = socket.gethostname().partition(".")[0], site.home / "munge.sock"
        fields = {"name": name, "host": host, "home": self.home, "munge": munge, "ports": _free_ports(2)}
        self.conf.write_text(_CONF.format(**fields, max_array_size=max_array_size, more=more))

    def start_controller(self, *flags):
        self.start("slurmctld", "-D", *flags)
        wait_for(lambda: succeeds("squeue", env=self.env))

    def open(self):
        self.start_controller()
        self.start("slurmd", "-D")
        wait_for(lambda: say("sinfo", "-h", "-p", "debug", "-o", "%t", env=self.env) == "idle")

    def empty(self):
        wait_for(lambda: not jobs(env=self.env) or say("scancel", "--me", env=self.env))

    def close(self):
        try:
            if "slurmctld" in self.running:
                self.empty()
        finally:
            super().close()


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def _site():
    # A short folder, since a socket's path has a limit.
    with tempfile.TemporaryDirectory() as folder, closing(Daemons(Path(folder))) as site:
        site.home.chmod(0o755)
        say("mungekey", "-c", "-k", site.home / "munge.key")
        files = [f"--{kind}-file={site.home}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        site.start("munged", "--foreground", "--force", f"--socket={site.home}/munge.sock", *files)
        wait_for((site.home / "munge.sock").exists)
        yield site


@contextmanager
def loopback_cluster(setenv, max_array_size=1001, more=""):
    """A cluster with no accounting. `more` is more lines for its slurm.conf."""
    with _site() as site, closing(Cluster(site, "test", max_array_size, more)) as cluster:
        setenv("SLURM_CONF", str(cluster.conf))
        cluster.open()
        yield cluster


@contextmanager
def accounted_clusters():
    """The clusters `near` and `far`, with the slurmdbd that limits and --clusters need."""
    with _site() as site, ExitStack() as stack:
        fields = {"home": site.home, "munge": site.home / "munge.sock", "port": _free_ports(1)[0]}
        database, data = site.home / "sql.sock", site.home / "sql"
        data.mkdir()
        (site.home / "slurmdbd.conf").touch(0o600)
        (site.home / "slurmdbd.conf").write_text(_DBD_CONF.format(**fields))
        near, far = (Cluster(site, name, more=_ACCOUNTING.format(**fields)) for name in ("near", "far"))
        server = ("mariadbd", "--no-defaults", "--user=root", f"--datadir={data}", *_DATABASE_OPTIONS)
        # Associations inherit their limits through stored procedures, which live in the system tables.
        say(*server, "--bootstrap", input=f"CREATE DATABASE mysql;\nUSE mysql;\n{_SYSTEM_TABLES.read_text()}")
        site.start(*server, f"--socket={database}")
        wait_for(database.exists)
        site.start("slurmdbd", "-D", MYSQL_UNIX_PORT=str(database))
        wait_for(lambda: succeeds("sacctmgr", "list", "cluster", env=near.env))
        for cluster in (near, far):
            stack.enter_context(closing(cluster)).open()
        yield near, far
