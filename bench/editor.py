#!/usr/bin/env python3
"""Time `rt-lsp` on a dump: from an edit to its diagnostics, in milliseconds.

Each edit misspells an op's operand, or mends it again. Needs pygls.
"""

import argparse
import asyncio
import re
import statistics
import time
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient


async def delays(server: str, dump: Path, edits: int) -> list[float]:
    text, uri = dump.read_text(), dump.resolve().as_uri()
    published: asyncio.Queue[lsp.PublishDiagnosticsParams] = asyncio.Queue()
    client = LanguageClient("bench", "1")
    client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda it: published.put_nowait(it))
    await client.start_io(server)
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
    item = lsp.TextDocumentItem(uri, "mlir", 0, text)
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
    await published.get()

    uses = [re.search(r" = graph\.\w+ [^%]*%", line[:500]) for line in text.splitlines()]
    places = [lsp.Position(line, use.end()) for line, use in enumerate(uses) if use]
    times: list[float] = []
    for start in places[:: max(1, 2 * len(places) // edits)]:
        after = lsp.Position(start.line, start.character + 1)
        for end, new in ((start, "z"), (after, "")):
            document = lsp.VersionedTextDocumentIdentifier(version=len(times) + 1, uri=uri)
            change = lsp.TextDocumentContentChangePartial(lsp.Range(start, end), new)
            before = time.perf_counter()
            client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
            found = (await published.get()).diagnostics
            times.append(1e3 * (time.perf_counter() - before))
            if bool(found) != bool(new):
                raise SystemExit(f"line {start.line + 1}: unexpected diagnostics: {found}")
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()  # type: ignore[no-untyped-call]
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path, help="a text of the graph stage")
    parser.add_argument("--rt-lsp", default="rt-lsp")
    parser.add_argument("--edits", type=int, default=100)
    args = parser.parse_args()
    times = asyncio.run(delays(args.rt_lsp, args.dump, args.edits))
    print(f"{len(times)} edits: median {statistics.median(times):.0f}, longest {max(times):.0f}")


if __name__ == "__main__":
    main()
