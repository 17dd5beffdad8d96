"""The export of every Python plugin: it calls `run` in the plugin's main.py.

This module is imported once, at build time. Every run starts from the memory
that the import left behind.
"""

import asyncio
import importlib
import inspect
import json
import sys
import traceback

import wit_world
from componentize_py_types import Err
from wit_world.imports.hibernal_workflow_types import Failure

from hibernal_runtime import loop, seeds, sources

sys.dont_write_bytecode = True
loop.install()
seeds.track()
step = importlib.import_module("main").run
sources.pack()


class WitWorld(wit_world.WitWorld):
    def run(self, input: str) -> str:
        seeds.renew()
        sources.install()
        try:
            output = step(json.loads(input))
            if inspect.isawaitable(output):
                output = asyncio.run(output)
            return json.dumps(output, separators=(",", ":"), allow_nan=False)
        except BaseException as error:
            raise Err(_failure(error)) from None
        finally:
            sys.stdout.flush()
            sys.stderr.flush()


def _failure(error: BaseException) -> Failure:
    name = type(error).__name__
    below_entry = error.__traceback__ and error.__traceback__.tb_next
    trace = "".join(traceback.format_exception(type(error), error, below_entry))
    return Failure(
        message=f"{name}: {error}" if str(error) else name,
        trace=sources.shorten_paths(trace),
        retryable=getattr(error, "retryable", False) is True,
    )
