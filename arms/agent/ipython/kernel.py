"""The IPython kernel. This file is sent into the container and run there; nothing on the host imports it.

Each message is a line of JSON with an `op`. Whatever a cell or its processes print goes to a pipe of our own.

    from the agent:  run, interrupt, answer
    to the agent:    ready, output, image, call, cancel, done
"""

import asyncio
import base64
import contextlib
import io
import itertools
import json
import os
import queue
import select
import signal
import subprocess
import sys
import tempfile
import threading
from types import FrameType, SimpleNamespace
from typing import Any

Json = dict[str, Any]


class Kernel:
    def __init__(self, settings: Json) -> None:
        self.incoming, self.outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # Only a thread writes, so that an interrupt cannot leave half of a message.
        self.unsent: queue.Queue[Json] = queue.Queue(16)
        self.reading = threading.Lock()
        self.loop = asyncio.new_event_loop()
        self.cell: asyncio.Task[Any] | None = None
        self.failed = False
        self.calls: dict[int, asyncio.Future[Json]] = {}
        self.numbers = itertools.count()
        self.shell = self.make_shell(settings)
        self.printed, sink = os.pipe()
        os.set_blocking(self.printed, False)
        for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (sink, 1), (sink, 2)):
            os.dup2(source, target)

    def make_shell(self, settings: Json) -> Any:
        # Last, so that a task's own packages come first.
        sys.path.append(settings["packages"])
        from IPython.core.interactiveshell import InteractiveShell  # type: ignore[import-not-found, unused-ignore]
        from traitlets.config import Config  # type: ignore[import-not-found, unused-ignore]

        config = Config({"HistoryManager": {"enabled": False}})
        shell = InteractiveShell.instance(
            config=config, colors="nocolor", xmode="Plain", ipython_dir=tempfile.mkdtemp()
        )
        # What `%matplotlib` and `exit` call. A plain InteractiveShell has neither.
        shell.enable_gui = shell.ask_exit = lambda *_: None
        shell.displayhook.write_output_prompt = lambda: None
        shell.displayhook.write_format_data = shell.display_pub.publish = self.display
        # IPython's own waits for every background process, and reports a failure with a traceback.
        shell.register_magic_function(lambda _, cell: self.bash(cell), "cell", "bash")
        shell.system = lambda command: self.bash(shell.var_expand(command, depth=1))
        for name, parameters in settings["functions"].items():
            group, _, last = name.rpartition(".")
            names = vars(shell.user_ns.setdefault(group, SimpleNamespace())) if group else shell.user_ns
            names[last] = self.function(name, parameters)
        sys.path.insert(0, "")
        return shell

    def function(self, name: str, parameters: list[str]) -> Any:
        async def call(*given: Any, **named: Any) -> str:
            arguments = dict(zip(parameters, given, strict=False)) | named
            right = len(given) + len(named) == len(parameters) and set(arguments) == set(parameters)
            if not right or not all(isinstance(value, str) for value in arguments.values()):
                raise TypeError(f"use {name}({', '.join(f'{each}: str' for each in parameters)})")
            number = next(self.numbers)
            self.calls[number] = asyncio.get_running_loop().create_future()
            self.send("call", id=number, name=name, arguments=[arguments[each] for each in parameters])
            try:
                answer = await self.calls[number]
            finally:
                del self.calls[number]
                self.send("cancel", id=number)
            if "error" in answer:
                raise RuntimeError(answer["error"])
            return str(answer["text"])

        return call

    def display(self, data: Json, *_: Any, **__: Any) -> None:
        if image := data.get("image/png") or data.get("image/jpeg"):
            self.send("image", data=image if isinstance(image, str) else base64.b64encode(image).decode())
        elif "text/plain" in data:
            print(data["text/plain"])

    def show_figures(self) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for figure in map(pyplot.figure, pyplot.get_fignums()):
                pyplot.close(figure)
                figure.savefig(image := io.BytesIO(), format="png")
                self.display({"image/png": image.getvalue()})

    def bash(self, script: str) -> None:
        with tempfile.NamedTemporaryFile("w") as file:
            print(script, file=file, flush=True)
            process = subprocess.Popen(["bash", "-c", f'eval "$(<{file.name})"'], start_new_session=True)
            try:
                status = process.wait()
            except KeyboardInterrupt:
                os.killpg(process.pid, signal.SIGKILL)
                raise KeyboardInterrupt from None
        if status:
            self.failed = True
            print(f"[exit status {status}]")

    def send(self, op: str, **fields: Any) -> None:
        self.unsent.put({"op": op, **fields})

    def write(self) -> None:
        while True:
            self.outgoing.write(json.dumps(self.unsent.get()).encode() + b"\n")
            self.outgoing.flush()

    def forward(self) -> None:
        """Send on all that has been printed."""
        with self.reading, contextlib.suppress(BlockingIOError):
            self.send("output", data=base64.b64encode(os.read(self.printed, 2**20)).decode())

    def watch_output(self) -> None:
        while select.select([self.printed], [], []):
            self.forward()

    def listen(self) -> None:
        for message in map(json.loads, self.incoming):
            if message["op"] == "run":
                asyncio.run_coroutine_threadsafe(self.run(message["code"]), self.loop)
            elif message["op"] == "answer" and (call := self.calls.get(message["id"])):
                call.get_loop().call_soon_threadsafe(lambda c=call, m=message: c.done() or c.set_result(m))  # type: ignore[misc]
            elif message["op"] == "interrupt" and message["group"]:
                os.killpg(0, signal.SIGINT)
            elif message["op"] == "interrupt":
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        os._exit(0)

    def interrupt(self, _: int, __: FrameType | None) -> None:
        """Code that is running gets an exception, and a cell that is waiting is cancelled."""
        running = asyncio.current_task(self.loop)
        if self.cell and running is not self.cell:
            self.loop.call_soon_threadsafe(self.cell.cancel)
        if running:
            raise KeyboardInterrupt

    async def run(self, code: str) -> None:
        self.cell, self.failed = asyncio.current_task(), False
        try:
            source = self.shell.transform_cell(code)
            result = await self.shell.run_cell_async(code, store_history=True, transformed_cell=source)
            self.failed = self.failed or not result.success
            self.show_figures()
        except BaseException as error:
            self.failed = True
            print(f"{type(error).__name__}: {error}", file=sys.__stderr__)
        finally:
            self.cell = None
            # Outside the task, where no interrupt is raised.
            self.loop.call_soon(self.finish)

    def finish(self) -> None:
        self.forward()
        self.send("done", failed=self.failed)

    def serve(self) -> None:
        signal.signal(signal.SIGINT, self.interrupt)
        for work in (self.write, self.watch_output, self.listen):
            threading.Thread(target=work, daemon=True).start()
        asyncio.set_event_loop(self.loop)
        self.send("ready")
        while True:
            # A background task that is interrupted, or that exits, takes the loop with it.
            with contextlib.suppress(KeyboardInterrupt, SystemExit):
                self.loop.run_forever()


if __name__ == "__main__":
    Kernel(json.loads(sys.stdin.buffer.readline())).serve()
