"""The sandbox's proxy: curl downloads 100 MB from a mock on loopback, outside the sandbox and inside, in turn.

Inside, an agent of the real signoff runs it. The speed is curl's own figure, the median of nine. The mock is a process
of its own that sends from memory. Its address is 127.0.0.2, which unlike localhost goes through the proxy.

Then 40 downloads follow each other, half of them read slowly, while a letter is typed 10 ms after the last was drawn.
Memory growth is the peak of signoff's resident set in that.
"""

import asyncio
import multiprocessing
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from statistics import median

from tests.bench.measure import Measure
from tests.bench.screens import SIGNOFF, Screen
from tests.sandbox.place import UNASKING, Place
from tests.waiting import until

SIZE, ROUNDS = 100_000_000, 9
CURL = "curl -sSf -o /dev/null -w '%{speed_download} %{size_download}\\n'"


def serve(listener):
    body = bytes(1_000_000)

    def answer(link):
        with link, suppress(OSError):
            is_chunked = b"/chunked" in link.recv(65536)
            framing = "Transfer-Encoding: chunked" if is_chunked else f"Content-Length: {SIZE}"
            link.sendall(f"HTTP/1.1 200 OK\r\n{framing}\r\nConnection: close\r\n\r\n".encode())
            piece = b"%x\r\n%s\r\n" % (len(body), body) if is_chunked else body
            for _ in range(SIZE // len(body)):
                link.sendall(piece)
            link.sendall(b"0\r\n\r\n" * is_chunked)

    while True:
        threading.Thread(target=answer, args=(listener.accept()[0],)).start()


def speed_in(output):
    speed, size = output.split()
    assert int(size) == SIZE
    return float(speed) / 1e6


async def run():
    listener = socket.create_server(("127.0.0.2", 0))
    local = socket.create_server(("127.0.0.1", 0))
    mocks = [multiprocessing.Process(target=serve, args=(each,), daemon=True) for each in (listener, local)]
    for mock in mocks:
        mock.start()
    try:
        with tempfile.TemporaryDirectory() as folder:
            return await measure(Place(Path(folder)), listener.getsockname()[1], local.getsockname()[1])
    finally:
        for mock in mocks:
            mock.kill()


async def measure(place, port, forwarded):
    (results := place.root / "results").mkdir()
    place.configure(f'[sandbox]\nhosts = ["127.0.0.2:{port}"]\nports = [{forwarded}]\nwrite = ["{results}"]')
    url = f"http://127.0.0.2:{port}"
    ways = {
        "A 100 MB download through the proxy, in a tunnel": f"--proxytunnel {url}",
        "  as plain HTTP": url,
        "  as plain HTTP in chunks": f"{url}/chunked",
        "  through a forwarded port": f"http://127.0.0.1:{forwarded}",
    }
    result = results / "done"
    argv = [SIGNOFF, "--sandbox", "--acp", UNASKING.removeprefix("acp:")]
    async with Screen(argv, cwd=place.project, env=place.environment) as screen:

        async def start_inside(line):
            result.unlink(missing_ok=True)
            await screen.submit(f"({line}) >{results}/new 2>&1; mv {results}/new {result}")

        async def inside(line):
            await start_inside(line)
            await until(result.exists, 60)
            await screen.quiet(0.1)
            return result.read_text()

        def outside(line):
            return subprocess.run(line, shell=True, env=place.environment, capture_output=True, text=True).stdout

        await screen.wait_for("F1")
        await inside(f"{CURL} {url}")
        measures = []
        for name, way in ways.items():
            direct = f"{CURL} {way.removeprefix('--proxytunnel ')}"
            pairs = [(speed_in(await inside(f"{CURL} {way}")), speed_in(outside(direct))) for _ in range(ROUNDS)]
            ours, theirs = map(median, zip(*pairs, strict=True))
            measures.append(Measure(name, ours, "MB/s", theirs, "direct", at_least=0.5))

        _, process = screen.holder_and_app()
        before = peak = process.memory_info().rss

        def is_done():
            nonlocal peak
            peak = max(peak, process.memory_info().rss)
            return result.exists()

        lines = [f"{CURL} {limit} {way}" for way in ways.values() for limit in ("", "--limit-rate 400M")]
        await start_inside(f"for round in 1 2 3 4 5; do {'; '.join(lines)}; done")
        await asyncio.sleep(0.1)
        echoes = await screen.echoes_until(is_done)
        await until(result.exists)
        assert len(list(map(speed_in, result.read_text().splitlines()))) == 40
    return [
        *measures,
        Measure("Key echo during those downloads", median(echoes), "ms", at_most=16),
        Measure("  the slowest", max(echoes), "ms", at_most=100),
        Measure("Memory growth over 4 GB of them", (peak - before) / 1e6, "MB", at_most=10),
    ]
