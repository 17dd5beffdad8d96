"""hibernal's binary, and the programs that it runs."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from adapters.on_hibernal import Hibernal
from places import HERE, ROOT
from processes import Processes

SOURCES = {
    "rust": HERE / "steps/rust",
    "python": HERE / "steps/python",
    "js": HERE / "steps/js",
    "script": ROOT / "tests/guests/script",
}


class Build:
    def __init__(self, binary: Path | None, folder: Path) -> None:
        """Copies the binary to `folder`, so that a build meanwhile changes nothing."""
        if binary is None:
            cargo = ["cargo", "build", "--release", "--locked", "--bin", "hibernal"]
            subprocess.run(cargo, cwd=ROOT, check=True)
            binary = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/hibernal"
        self.binary = Path(shutil.copy(binary, folder / "hibernal"))
        self.digest = hashlib.sha256(self.binary.read_bytes()).hexdigest()[:12]
        self.programs = {"file": HERE / "steps/job.yaml"}

    def prepare(self, program: str) -> None:
        """Building may download, so it comes before the network is taken away."""
        if program not in self.programs:
            env = {"CARGO_TARGET_DIR": str(ROOT / "target/guests"), **os.environ}
            built = subprocess.check_output(
                [self.binary, "build", SOURCES[program]], env=env, text=True
            )
            self.programs[program] = Path(built.strip()).resolve()

    def system(self, name: str, processes: Processes) -> Hibernal:
        program, database = name.split("-")
        return Hibernal(processes, self.binary, self.programs[program], database == "postgres")
