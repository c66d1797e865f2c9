"""rt-lsp, as pygls's client sees it."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient
from support import run

URI = "file:///model.mlir"
DOCUMENT = lsp.TextDocumentIdentifier(URI)

MODEL = """\
#same = affine_map<(d0) -> (d0)>
func.func private @id(%x: tensor<4xf32>) -> tensor<4xf32> attributes {my.map = #same} {
  cf.br ^end
^end:
  return %x : tensor<4xf32>
}
func.func @main(%x: tensor<1x3x32x32xf32>, %v: tensor<4xf32>) -> tensor<*xf32> {
  %weight = graph.constant dense<1.0> : tensor<8x3x3x3xf32>
  %conv = graph.conv %x, %weight {my.note = "é😀", strides = [2, 2]} : tensor<*xf32>
  %same = call @id(%v) : (tensor<4xf32>) -> tensor<4xf32>
  return %conv : tensor<*xf32>
}
"""


class Editor:
    """Keeps a text in step with the server, and waits for each reply."""

    def __init__(self, *flags: str) -> None:
        self.loop = asyncio.new_event_loop()
        self.published: asyncio.Queue[Any] = asyncio.Queue()
        self.text, self.version = "", 0
        self.wait(self.start(flags))

    async def start(self, flags: tuple[str, ...]) -> None:
        self.client = LanguageClient("test", "1")
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.published.put_nowait(params)
        )
        await self.client.start_io("rt-lsp", *flags)
        await self.client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))

    def wait(self, awaitable: Any) -> Any:
        return self.loop.run_until_complete(asyncio.wait_for(awaitable, 60))

    def ask(self, method: str, params: Any) -> Any:
        async def request() -> Any:
            return await self.client.protocol.send_request_async(f"textDocument/{method}", params)

        return self.wait(request())

    def tell(self, method: str, params: Any) -> list[lsp.Diagnostic]:
        async def notify() -> Any:
            self.client.protocol.notify(f"textDocument/{method}", params)
            return await self.published.get()

        return list(self.wait(notify()).diagnostics)

    def open(self, text: str) -> list[lsp.Diagnostic]:
        self.text = text
        item = lsp.TextDocumentItem(URI, "mlir", self.version, text)
        return self.tell("didOpen", lsp.DidOpenTextDocumentParams(item))

    def position(self, offset: int) -> lsp.Position:
        *earlier, line = self.text[:offset].split("\n")
        return lsp.Position(len(earlier), len(line.encode("utf-16-le")) // 2)

    def offset(self, position: lsp.Position) -> int:
        return next(n for n in range(len(self.text) + 1) if self.position(n) == position)

    def at(self, marked: str) -> lsp.Position:
        """Where the `|` of `marked` is."""
        return self.position(self.text.index(marked.replace("|", "")) + marked.index("|"))

    def quoted(self, where: lsp.Range) -> str:
        return self.text[self.offset(where.start) : self.offset(where.end)]

    def splice(self, start: int, end: int, new: str) -> list[lsp.Diagnostic]:
        where = lsp.Range(self.position(start), self.position(end))
        self.text, self.version = self.text[:start] + new + self.text[end:], self.version + 1
        document = lsp.VersionedTextDocumentIdentifier(version=self.version, uri=URI)
        change = lsp.TextDocumentContentChangePartial(where, new)
        return self.tell("didChange", lsp.DidChangeTextDocumentParams(document, [change]))

    def replace(self, old: str, new: str) -> list[lsp.Diagnostic]:
        start = self.text.index(old)
        return self.splice(start, start + len(old), new)

    def apply(self, edit: Any) -> list[lsp.Diagnostic]:
        for each in reversed(edit.changes[URI]):
            start, end = self.offset(each.range.start), self.offset(each.range.end)
            left = self.splice(start, end, each.new_text)
        return left

    def actions(self, diagnostic: lsp.Diagnostic) -> dict[str, Any]:
        params = lsp.CodeActionParams(DOCUMENT, diagnostic.range, lsp.CodeActionContext([]))
        return {action.title: action.edit for action in self.ask("codeAction", params)}

    def hover(self, marked: str) -> str:
        return str(self.ask("hover", lsp.HoverParams(DOCUMENT, self.at(marked))).contents.value)

    def rename(self, marked: str, new: str) -> Any:
        return self.ask("rename", lsp.RenameParams(DOCUMENT, self.at(marked), new))

    def completions(self, marked: str) -> list[str]:
        items = self.ask("completion", lsp.CompletionParams(DOCUMENT, self.at(marked)))
        return [item.label for item in items]

    def stop(self) -> None:
        async def shut_down() -> None:
            await self.client.shutdown_async(None)
            self.client.exit(None)
            await self.client.stop()  # type: ignore[no-untyped-call]

        self.wait(shut_down())
        self.loop.close()
        assert self.client._server.returncode == 0  # type: ignore[union-attr]


@pytest.fixture
def editor() -> Iterator[Editor]:
    editor = Editor("--stdio")
    assert editor.open(MODEL) == []
    yield editor
    editor.stop()


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("strides", "strids"), ("graph.conv", "graph.cnov"), ("%weight {", "%wieght {")],
)
def test_a_slip_is_marked_and_mended(editor: Editor, right: str, wrong: str) -> None:
    [error] = editor.replace(right, wrong)
    assert editor.quoted(error.range) == wrong.removesuffix(" {")

    [(title, edit)] = editor.actions(error).items()

    assert title == f"Change to `{right.removesuffix(' {')}`"
    assert editor.apply(edit) == [] and editor.text == MODEL


def test_a_fault_is_traced_and_its_checked_fix_is_an_edit(editor: Editor) -> None:
    [error] = editor.replace("1x3x32x32", "1x32x32x3")
    assert error.code == "shape::channels" and "help: " in error.message
    assert "%x" in [editor.quoted(it.location.range) for it in error.related_information or []]

    assert editor.apply(editor.actions(error)["Use `x` as 1x3x32x32"]) == []

    assert "@main(%x: tensor<1x3x32x32xf32>" in editor.text


def test_stale_types_are_inferred_again_and_all_else_stays(editor: Editor) -> None:
    text = """\
func.func @main(%x: tensor<2x5xf32>) -> tensor<2x3xf32> {
  // A comment.
  %7 = graph.unary relu %x : tensor<2x3xf32> loc("first") // Another.
  %3 = graph.binary add %7, %7 : tensor<2x3xf32>
  return %3 : tensor<2x3xf32>
}
"""
    [error] = editor.open(text)

    assert editor.apply(editor.actions(error)["Infer the types again"]) == []

    assert editor.text == text.replace("2x3", "2x5")


def test_a_wrong_attribute_is_set(editor: Editor) -> None:
    text = """\
func.func @main(%a: tensor<2x3xf32>, %b: tensor<2x5xf32>) -> tensor<*xf32> {
  %both = graph.concat %a, %b {axis = 0} : tensor<*xf32>
  return %both : tensor<*xf32>
}
"""
    [error] = editor.open(text)

    assert editor.apply(editor.actions(error)["Use axis = 1"]) == []

    assert "{axis = 1 : i64} : tensor<2x8xf32>" in editor.text


def test_hover_documents_and_traces(editor: Editor) -> None:
    assert editor.hover("graph.co|nv").startswith("## graph.conv")
    assert editor.hover("ret|urn").startswith("## func.return")
    assert editor.hover("str|ides") in editor.hover("graph.co|nv").replace("\n", " ")
    shape = editor.hover("return %co|nv")
    assert "is 1x8x15x15 of f32" in shape and "axis 2 is 15" in shape
    assert re.search(r"line 7: .*input `x`", shape) and re.search(r"line 9: .*32", shape)


def test_inferred_types_are_hints(editor: Editor) -> None:
    everything = lsp.Range(lsp.Position(0, 0), lsp.Position(99, 0))
    hints = editor.ask("inlayHint", lsp.InlayHintParams(DOCUMENT, everything))
    assert [(it.position, it.label) for it in hints] == [
        (editor.at("%conv| ="), ": 1x8x15x15 of f32")
    ]


@pytest.mark.parametrize(
    ("use", "definition"),
    [
        ("conv %|x", "@main(|%x"),
        ("return %|x", "@id(|%x"),
        ("call @i|d", "private |@id"),
        ("br ^e|nd", "\n|^end:"),
        ("= #sa|me", "|#same ="),
    ],
)
def test_definitions_and_references(editor: Editor, use: str, definition: str) -> None:
    found = editor.ask("definition", lsp.DefinitionParams(DOCUMENT, editor.at(use)))
    assert found.range.start == editor.at(definition)

    context = lsp.ReferenceContext(include_declaration=False)
    params = lsp.ReferenceParams(
        context=context, text_document=DOCUMENT, position=editor.at(definition)
    )
    [reference] = editor.ask("references", params)
    assert reference.range.start <= editor.at(use) < reference.range.end


def test_rename_keeps_to_its_scope_and_refuses_a_clash(editor: Editor) -> None:
    assert editor.apply(editor.rename("conv %|x", "image")) == []
    assert editor.apply(editor.rename("call @i|d", "@the same")) == []
    renamed = MODEL.replace("main(%x", "main(%image").replace("conv %x", "conv %image")
    assert editor.text == renamed.replace("@id", '@"the same"')

    with pytest.raises(JsonRpcException, match="redefinition of `%weight`"):
        editor.rename("conv %|image", "%weight")
    with pytest.raises(JsonRpcException, match="is not a name"):
        editor.rename("conv %|image", "a b")


def test_a_broken_text_still_completes_and_navigates(editor: Editor) -> None:
    assert editor.replace("  %same = call", "  %sum = graph.binary add %conv, %\n  %same = call")
    assert {"%x", "%weight", "%conv"} <= set(editor.completions("%conv, %|"))
    assert "%same" not in editor.completions("%conv, %|")
    assert editor.completions("%conv, %|").count("%x") == 1
    assert editor.completions("call @|") == ["@id", "@main"]
    assert "graph.matmul" in editor.completions("graph.b|inary")
    assert "dilations" in editor.completions(", str|ides")
    assert editor.hover("conv %x, %wei|ght").strip() == "8x3x3x3 of f32"
    assert len(editor.rename("%co|nv =", "y").changes[URI]) == 3


def test_the_outline(editor: Editor) -> None:
    first, second = editor.ask("documentSymbol", lsp.DocumentSymbolParams(DOCUMENT))
    assert (first.name, second.name, second.kind) == ("@id", "@main", lsp.SymbolKind.Function)
    assert [(it.name, it.detail) for it in second.children] == [
        ("%weight", "graph.constant"),
        ("%conv", "graph.conv"),
        ("%same", "func.call"),
    ]


def test_texts_as_people_save_them(editor: Editor) -> None:
    assert editor.open("\ufeff" + MODEL.replace("\n", "\r\n")) == []
    [error] = editor.replace("strides", "strids")
    assert editor.quoted(error.range) == "strids"
    assert editor.open(MODEL + "// -----\n" + MODEL) == []
    assert editor.tell("didClose", lsp.DidCloseTextDocumentParams(DOCUMENT)) == []


def test_no_prefix_of_a_text_is_too_broken(editor: Editor) -> None:
    for end in range(len(MODEL) - 2, 0, -7):
        for error in editor.splice(end, len(editor.text), ""):
            assert error.code, error.message
        params = lsp.CompletionParams(DOCUMENT, editor.position(end))
        assert editor.ask("completion", params) is not None


def test_memory_stays_flat_over_edits(editor: Editor) -> None:
    def resident_bytes() -> int:
        pages = Path(f"/proc/{editor.client._server.pid}/statm").read_text().split()[1]  # type: ignore[union-attr]
        return int(pages) * os.sysconf("SC_PAGESIZE")

    def edit(numbers: range) -> None:
        for number in numbers:
            start = editor.text.index("my.note")
            end = editor.text.index(", strides")
            assert editor.splice(start, end, f'my.note = "{str(number) * 4000}"') == []

    edit(range(1000, 1020))
    before = resident_bytes()
    edit(range(1020, 1320))
    # The notes alone are 4.8 MB.
    assert resident_bytes() - before < 500_000


def test_a_plugins_ops_are_known() -> None:
    plugin = Path(shutil.which("rt-lsp") or "").parent / "examples" / "libtest_dialect.so"
    editor = Editor("--load-dialect-plugin", str(plugin))
    text = "func.func @f(%x: tensor<8xf32>) {\n  %y = probe.halve %x : tensor<*xf32>\n  return\n}"
    assert editor.open(text) == []
    assert "half of 8" in editor.hover("%|y")
    editor.stop()


def test_what_is_not_the_protocol_is_refused() -> None:
    assert "cannot talk to the editor" in run("sh", "-c", "echo hello | rt-lsp", status=1)
