"""Runs a script in a network namespace with loopback alone, and a folder of its own.

Restate looks for a newer release at every start, even with its telemetry off. From here that cannot
leave the machine.
"""

import fcntl
import os
import pickle
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from places import CACHE
from processes import Processes

SYNC_COUNT = "delayed-syncs"


def isolated(
    task: Callable[[Processes], None],
    scratch: Path,
    delay_ms: float = 0,
    wrapper: Sequence[object] = (),
) -> bool:
    """Says whether it succeeded. If not, its folder is kept."""
    folder = Path(tempfile.mkdtemp(prefix="hibernal-peers-", dir=scratch))
    folder.chmod(0o755)
    argv: list[object] = ["unshare", "--net"]
    if os.geteuid() != 0:
        argv += ["--map-current-user", "--keep-caps"]
    if delay_ms:
        argv += [CACHE / "bin/slow-sync", round(delay_ms * 1000), folder / SYNC_COUNT]
    argv += [*wrapper, sys.executable, __file__, folder]
    with subprocess.Popen([str(argument) for argument in argv], stdin=subprocess.PIPE) as child:
        try:
            child.communicate(pickle.dumps(task))
        except KeyboardInterrupt:
            child.wait()  # it was interrupted too, and is stopping its servers
            shutil.rmtree(folder)
            raise
    if child.returncode:
        print(f"Failed. Logs and data are kept in {folder}", file=sys.stderr)
    else:
        shutil.rmtree(folder)
    return child.returncode == 0


def delayed_syncs(processes: Processes) -> int:
    path = processes.folder / SYNC_COUNT
    return int.from_bytes(path.read_bytes(), sys.byteorder) if path.exists() else 0


def raise_loopback() -> None:
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    raise_loopback()
    processes = Processes(Path(sys.argv[1]))
    try:
        pickle.load(sys.stdin.buffer)(processes)
    except KeyboardInterrupt:
        sys.exit(1)
    finally:
        processes.stop_all()


if __name__ == "__main__":
    main()
