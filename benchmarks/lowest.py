"""The main job and each extra, through the programs installed beside this Python.

`make lowest` runs it on the lowest versions that pyproject.toml allows.
"""

import asyncio
import tempfile
from importlib.metadata import version
from pathlib import Path

import aiohttp

from benchmarks.install import daemon_in, main_job, succeed
from benchmarks.rig import PROGRAMS


async def visit(url):
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        async with session.get(url) as page:
            assert "<script" in await page.text()
        async with session.ws_connect(f"{url}socket") as socket:
            await socket.send_json({"jsonrpc": "2.0", "id": 1, "method": "status"})
            assert (await socket.receive_json(timeout=60))["result"]["ready"]


def check_bags(spawn):
    learned = next(log for log in succeed(spawn("log", "list"))["logs"] if "learn" in log["name"])
    succeed(spawn("log", "export", learned["name"], "--out", "lap.mcap"))
    assert succeed(spawn("log", "learn", "lap.mcap", "--map", "lap.map"))["scans"] > 10


def check_page(spawn):
    with spawn("web", "--port", "0") as server:
        try:
            said = next(line for line in server.stderr if line.startswith("Open "))
            asyncio.run(visit(said.split()[1]))
        finally:
            server.terminate()


def main():
    with tempfile.TemporaryDirectory(prefix="cnmd-") as scratch:
        folder = Path(scratch)
        with daemon_in(folder, PROGRAMS) as spawn:
            main_job(spawn)
            check_bags(spawn)
            check_page(spawn)
            succeed(spawn("experiment", "chaining", "--out", "figure.png"))
        assert (folder / "figure.png").stat().st_size
    print(f"The main job and the extras ran, on Numba {version('numba')}.")


if __name__ == "__main__":
    main()
