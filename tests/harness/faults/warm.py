"""Starts pcbench from a process that has done its imports, which take longer than a small run does."""

import multiprocessing
import sys

from harness.commands.cli import main

HEAVY = ["harness.commands.run", "reports.render.markdown", "openai.resources.chat", "docker", "genai_prices", "pytest"]


def pcbench(words):
    sys.argv = ["pcbench", *words]
    main()


def start_warm(words):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(HEAVY)
    process = context.Process(target=pcbench, args=([*map(str, words)],))
    process.start()
    return process
