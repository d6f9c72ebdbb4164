"""What the master costs, with fixed-delay stand-in workers. No model runs, so this says nothing of a model's speed."""

import asyncio
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from coev.bench import run_script, save_measurement

MODEL = "fixed-delay:latest"
TAGS = {"models": [{"name": MODEL, "model": MODEL, "digest": "0"}]}
REPLY = {"model": MODEL, "message": {"role": "assistant", "content": "x" * 600}, "done": True, "done_reason": "stop"}
numbers = itertools.count()


def framed(first_line: str, data: object) -> bytes:
    """HTTP by hand, so that the workers and the load take little of the processor from the master."""
    body = json.dumps(data).encode()
    return f"{first_line}\r\nhost: 127.0.0.1\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body


async def read_message(reader: asyncio.StreamReader) -> str:
    head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
    await reader.readexactly(int(head.partition("content-length:")[2].partition("\r")[0] or 0))
    return head


@asynccontextmanager
async def master_with_workers(workers: int, delay: float) -> AsyncIterator[tuple[int, int]]:
    """The port of a real master, and that of one of its workers."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await read_message(reader):
                await asyncio.sleep(delay if head.startswith("post") else 0)
                writer.write(framed("HTTP/1.1 200 OK", REPLY if head.startswith("post") else TAGS))
        writer.close()

    async with AsyncExitStack() as stack:
        registry = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for _ in range(workers):
            server = await stack.enter_async_context(await asyncio.start_server(serve, "127.0.0.1", 0))
            url = f"http://127.0.0.1:{(port := server.sockets[0].getsockname()[1])}"
            entry = {"format": "coev-llm-worker/1", "url": url, "heartbeat": time.time(), "model": MODEL}
            (registry / f"worker-127.0.0.1-{port}.json").write_text(json.dumps(entry))
        command = [sys.executable, "-m", "coev", "llm", "master", f"--registry={registry}", "--port=0"]
        master = await asyncio.create_subprocess_exec(*command, stderr=subprocess.DEVNULL)
        try:
            async with asyncio.timeout(60):
                while not (address := registry / "master.json").exists():
                    await asyncio.sleep(0.05)
            yield int(json.loads(address.read_text())["url"].rpartition(":")[2]), port
        finally:
            master.terminate()
            await master.wait()


async def ask(port: int, requests: int) -> list[float]:
    """The seconds that each took. Each is new to the cache, and as long as a Gin Rummy prompt."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    seconds = []
    for _ in range(requests):
        messages = [{"role": "user", "content": f"{next(numbers)} {'x' * 1500}"}]
        request = {"model": MODEL, "messages": messages, "stream": False, "options": {"temperature": 0}}
        started = time.perf_counter()
        writer.write(framed("POST /api/chat HTTP/1.1", request))
        if not (head := await read_message(reader)).startswith("http/1.1 200"):
            raise RuntimeError(f"a request failed: {head}")
        seconds.append(time.perf_counter() - started)
    writer.close()
    return seconds


async def throughput(workers: int, delay: float, rounds: int) -> dict[str, float]:
    async with master_with_workers(workers, delay) as (master, _):
        await asyncio.gather(*(ask(master, 1) for _ in range(workers)))  # Opens the master's connections.
        started = time.perf_counter()
        await asyncio.gather(*(ask(master, rounds) for _ in range(2 * workers)))
        rate = 2 * workers * rounds / (time.perf_counter() - started)
    return {
        "workers": workers,
        "requests": 2 * workers * rounds,
        "per_second": rate,
        "of_ideal": rate * delay / workers,
    }


async def added_time(requests: int, delay: float) -> dict[str, float]:
    async with master_with_workers(1, delay) as (master, worker):
        direct, through_master = await ask(worker, requests), await ask(master, requests)
    added = [1000 * (seconds - statistics.median(direct)) for seconds in through_master]
    figures = {"median_ms": statistics.median(added), "p95_ms": statistics.quantiles(added, n=20)[-1]}
    return {"requests": requests, "delay_seconds": delay, "mean_ms": statistics.mean(added), **figures}


def main(
    most_workers: int = 32, delay: float = 0.25, rounds: int = 8, requests: int = 400, out: Path | None = None
) -> None:
    """Twice as many callers as workers each make `rounds` requests. The ideal is workers / delay a second."""
    scaling = []
    for power in range(most_workers.bit_length()):
        scaling.append(row := asyncio.run(throughput(2**power, delay, rounds)))
        print(f"{row['workers']:>3} fixed-delay stand-in workers: {row['of_ideal']:.1%} of ideal", flush=True)
    added = asyncio.run(added_time(requests, 0.005))
    print(f"The master adds {added['median_ms']:.2f} ms to a request (95th percentile {added['p95_ms']:.2f})")
    if out:
        workers = "fixed-delay stand-ins; no model was run"
        save_measurement(out, {"workers": workers, "delay_seconds": delay, "throughput": scaling, "added": added})


if __name__ == "__main__":
    run_script(main)
