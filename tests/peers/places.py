"""Where the sources and the installed programs are."""

import os
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CACHE = Path(os.environ["PEERS_CACHE"]).resolve()
