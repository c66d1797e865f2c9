#!/usr/bin/env python3
"""Use the pages of `rt-opt --report` in headless Chromium, as a person would.

usage: check.py RT_OPT [unittest's arguments]
"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import onnx.parser
from browser import Browser

RT_OPT = sys.argv.pop(1)
MARKUP = "</script><img src=x onerror=alert(1)>\"'&amp;<!--é"
STAGES = ["graph", "tloop", "vector", "llvm"]

# The two products have equal nests, so they share one kernel.
LAYERS = """func.func @main(%x: tensor<4x8xf32>, %w: tensor<8x8xf32>) -> tensor<4xf32> {
  %dead = graph.unary neg %x : tensor<4x8xf32> loc("dead")
  %0 = graph.matmul %x, %w : tensor<4x8xf32> loc("first")
  %1 = graph.unary tanh %0 : tensor<4x8xf32> loc("first/tanh")
  %2 = graph.matmul %1, %w : tensor<4x8xf32> loc("second")
  %3 = graph.unary tanh %2 : tensor<4x8xf32> loc("second/tanh")
  %4 = graph.reduce max %3 {axes = [1]} : tensor<4xf32> loc("peak")
  return %4 : tensor<4xf32>
}"""


class Report(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.folder / "out.html"

    def tearDown(self) -> None:
        self.assertEqual(self.browser.complaints(), [])

    def report(self, model: str | Path, *flags: str, status: int = 0, fragment: str = "") -> None:
        text, path = (model, "-") if isinstance(model, str) else (None, str(model))
        command = [RT_OPT, path, f"--report={self.page}", *flags]
        run = subprocess.run(command, input=text, capture_output=True, text=True)
        self.assertEqual((run.returncode, run.stdout), (status, ""), run.stderr)
        self.browser.open(self.page, fragment)

    def marked(self, stage: str) -> str:
        return "\n".join(self.browser.texts(f"#{stage} .row.marked"))

    def test_a_node_leads_to_its_code_at_every_stage(self) -> None:
        self.report(LAYERS)
        self.assertEqual(self.browser.texts("#listings .bar b"), STAGES)
        self.browser.click(".box", "peak")
        self.assertEqual(self.browser.texts("#selection button"), ["peak"])
        self.assertIn("graph.reduce max", self.marked("graph"))
        self.assertIn("tloop.nest", self.marked("tloop"))
        self.assertIn("func.func private @peak", self.marked("vector"))
        self.assertRegex(self.marked("llvm"), r"define .*peak")
        for stage in STAGES:
            self.assertNotRegex(self.marked(stage), "tanh|matmul|@first")

    def test_a_shared_kernel_is_found_from_its_second_caller(self) -> None:
        self.report(LAYERS, fragment="#node=second/tanh")
        self.assertIn("func.func private @first", self.marked("vector"))
        self.assertRegex(self.marked("llvm"), r"define .*first")

    def test_a_nest_leads_back_to_the_nodes_that_were_fused(self) -> None:
        self.report(LAYERS, fragment="#node=second")
        self.browser.click("#tloop .row.marked", "tloop.nest")
        self.assertEqual(self.browser.texts(".box.marked .name"), ["second", "second/tanh"])
        self.browser.click("#pictures button", "tloop")
        self.assertEqual(self.browser.texts(".box.marked .kind"), ["matmul + tanh"])

    def test_each_pass_has_a_time_and_a_diff(self) -> None:
        self.report(LAYERS, "--cse", "--dce", "--pass-pipeline=func.func(cse,canonicalize)")
        self.browser.click("#show-passes")
        names = self.browser.texts(".step > :first-child")
        self.assertEqual(names, ["cse", "dce", "cse, canonicalize"])
        for time in self.browser.texts(".step .time"):
            self.assertRegex(time, r"^[\d.]+ ms$")
        self.browser.click(".step:not(.idle)")
        [removed] = self.browser.texts("#change .removed")
        self.assertIn("%dead = graph.unary neg", removed)
        self.assertEqual(self.browser.texts("#change .added"), [])

    def test_text_without_locations_is_followed_too(self) -> None:
        self.report(
            """func.func @main(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<f32>) {
              %curve = graph.unary erf %x : tensor<8xf32>
              %total = graph.reduce sum %x {axes = [0]} : tensor<f32>
              return %curve, %total : tensor<8xf32>, tensor<f32>
            }"""
        )
        self.browser.click(".box", "erf")
        self.assertIn("math.erf", self.marked("tloop"))
        self.assertNotIn("reduce", self.marked("tloop"))

    def test_a_failed_pass_leaves_a_report_with_its_diagnostic(self) -> None:
        self.report(LAYERS, "--input-shape=x=4x9", status=1)
        self.assertIn("cannot multiply 4x9 by 8x8", self.browser.texts("#errors")[0])
        self.assertEqual(
            self.browser.texts(".step.failed > :first-child"), ["infer-types (failed)"]
        )
        self.assertEqual(self.browser.texts(".box.failed .name"), ["first"])
        self.assertEqual(self.browser.texts("#selection button"), ["first"])

    def test_the_address_follows_the_view_and_opens_it_again(self) -> None:
        self.report(LAYERS, "--cse", "--dce", "--cse")
        self.browser.click(".box", "peak")
        self.browser.click("#show-passes")
        self.browser.click(".step:last-child")
        fragment = self.browser.evaluate("location.hash")
        self.assertEqual(fragment, "#pass=cse&run=2&node=peak")
        self.browser.open(self.page.rename(self.folder / "copy.html"), fragment)
        self.assertEqual(self.browser.texts(".step:last-child[aria-pressed=true] .cut"), ["cse"])
        self.assertEqual(self.browser.texts("#selection button"), ["peak"])
        self.assertEqual(self.browser.texts("#notice:not([hidden])"), [])

    def test_a_link_that_matches_nothing_says_so(self) -> None:
        self.report(LAYERS, "--cse", fragment="#pass=cse&run=2&node=<b>gone")
        [notice] = self.browser.texts("#notice:not([hidden])")
        self.assertIn("no run 2 of “cse”, only 1", notice)
        self.assertIn("no node “<b>gone”", notice)

    def test_kernels_are_sorted_by_their_flops(self) -> None:
        self.report(LAYERS, fragment="#view=cost")
        self.assertNotIn("time", self.browser.texts("#kernels th"))
        self.browser.click("#kernels th button", "FLOPs")
        self.assertEqual(self.browser.texts("#kernels td:last-child")[-1], "peak")
        self.browser.click("#kernels th button", "FLOPs")
        self.assertEqual(self.browser.texts("#kernels td:last-child")[0], "peak")
        self.browser.click("#kernels tbody tr", "peak")
        self.browser.click("#show-stages")
        self.assertIn("func.func private @peak", self.marked("vector"))
        self.assertRegex(self.browser.texts(".box.marked text.cost")[0], r"^\d+ FLOP$")

    def test_a_profile_is_on_the_list_and_the_picture(self) -> None:
        command = [str(Path(RT_OPT).with_name("rt-run")), "-", "--profile", f"--report={self.page}"]
        subprocess.run(command, input=LAYERS, capture_output=True, text=True, check=True)
        self.browser.open(self.page, "#node=peak")
        times = self.browser.texts("#kernels td:nth-child(3), .box.marked text.cost")
        self.assertEqual(len(times), 4)
        for time in times:
            self.assertRegex(time, r"^[\d.]+ ms$")

    def test_a_click_in_a_shared_kernel_stays_with_one_call(self) -> None:
        self.report(LAYERS, fragment="#node=second")
        self.browser.click("#vector .row.marked", "func.func private @first")
        self.assertEqual(self.browser.texts("#selection button"), ["second", "second/tanh"])
        self.assertIn("is shared by 2 calls", self.browser.texts("#selection .shared")[0])
        self.browser.click("#selection .shared a", "1")
        self.assertEqual(self.browser.texts("#selection button"), ["first", "first/tanh"])

    def test_a_merged_product_keeps_its_additions(self) -> None:
        ty = "tensor<4x8xf32>"
        layers = [
            f"""%w{n} = graph.constant dense<{n}.5> : tensor<8x8xf32>
            %b{n} = graph.constant dense<{n}.25> : tensor<8xf32>
            %p{n} = graph.matmul %x, %w{n} : {ty} loc("{n}/MatMul")
            %y{n} = graph.binary add %p{n}, %b{n} : {ty} loc("{n}/Add")\n"""
            for n in range(2)
        ]
        head = f"func.func @main(%x: {ty}) -> ({ty}, {ty})"
        model = f"{head} {{\n{''.join(layers)} return %y0, %y1 : {ty}, {ty} }}"
        self.report(model, "--merge-products", fragment="#node=1/Add")
        self.assertIn("graph.binary add", self.marked("graph"))

    def test_search_finds_what_the_page_shows_and_counts_it(self) -> None:
        named = LAYERS.replace("-> tensor<4xf32> {", '-> (tensor<4xf32> {rt.name = "logits"}) {')
        self.report(named)
        for query, count, node in [
            ("TANH", "1 of 2", "first/tanh"),
            ("logits", "1 of 1", "peak"),
            ("@peak", "1 of 1", "peak"),
            ("arith.mulf", "1 of 2", "first"),
        ]:
            self.browser.evaluate("document.querySelector('#query').select()")
            self.browser.submit(query)
            self.assertEqual(self.browser.texts("#matches"), [count], query)
            self.assertEqual(self.browser.texts("#selection button")[0], node)
        self.browser.submit("")
        self.assertEqual(self.browser.texts("#matches"), ["2 of 2"])
        self.browser.submit("?")
        self.assertEqual(self.browser.texts("#matches"), ["no match"])

    def test_selected_text_outlasts_scrolling(self) -> None:
        self.report(LAYERS)
        rows = "document.querySelectorAll('#llvm .row')"
        self.browser.evaluate(f"getSelection().setBaseAndExtent({rows}[1], 1, {rows}[4], 1)")
        selected = self.browser.evaluate("getSelection().toString()")
        self.browser.evaluate("document.querySelector('#llvm .code').scrollTop = 1500")
        self.assertEqual(self.browser.evaluate("getSelection().toString()"), selected)
        self.assertGreater(len(selected), 10)

    def test_enlarging_keeps_each_pane_in_its_place(self) -> None:
        self.report(LAYERS, fragment="#node=peak")
        panes = "[...document.querySelectorAll('#vector .code, #llvm .code')]"
        self.browser.evaluate(f"{panes}.forEach(it => it.scrollTop = 90)")
        self.browser.click("#llvm .enlarge")
        self.assertEqual(self.browser.evaluate(f"{panes}[1].scrollTop"), 90)
        self.browser.click("#llvm .enlarge")
        self.assertEqual(self.browser.evaluate(f"{panes}.map(it => it.scrollTop)"), [90, 90])

    def test_symbolic_shapes_are_whole(self) -> None:
        ty = "tensor<?x12x?x?xf32, #graph.dims<batch_size, 12, sequence_length, total_length>>"
        body = f"%y = graph.unary exp %x : {ty}\nreturn %y : {ty}"
        self.report(f"func.func @main(%x: {ty}) -> {ty} {{\n{body}\n}}", "--cse")
        whole = "batch_size×12×sequence_length×total_length f32"
        self.assertEqual(set(self.browser.texts(".box .shape")), {whole})
        text, box = (
            f"document.querySelector('.box {it}').getBBox().width" for it in (".shape", "rect")
        )
        self.assertLess(self.browser.evaluate(text), self.browser.evaluate(box))

    def test_a_gpu_ends_in_its_own_language(self) -> None:
        self.report(LAYERS, "--target=opencl", fragment="#node=peak")
        self.assertRegex(self.marked("opencl"), r"void .*peak")

    def test_names_stay_text(self) -> None:
        model = onnx.parser.parse_model(
            '<ir_version: 9, opset_import: ["": 17]> g (float[4] x) => (float[4] y) { y = Exp(x) }'
        )
        graph = model.graph
        graph.node[0].name = MARKUP
        graph.input[0].name = graph.node[0].input[0] = f"in{MARKUP}"
        graph.output[0].name = graph.node[0].output[0] = f"out{MARKUP}"
        path = self.folder / "<b>model.onnx"
        onnx.save(model, path)
        self.report(path)
        self.browser.click("#query")
        self.browser.submit(MARKUP)
        self.assertEqual(self.browser.texts("#selection button"), [MARKUP])
        self.assertEqual(self.browser.texts("h1"), [path.name])
        self.assertIn("math.exp", self.marked("tloop"))
        self.assertEqual(self.browser.texts("img, h1 b"), [])
        self.assertNotIn("onerror", self.page.read_text())

    def test_a_long_model_draws_only_the_lines_in_sight(self) -> None:
        ty = "tensor<4x4xf32>"
        lines = [f'%v{n + 1} = graph.matmul %v{n}, %v0 : {ty} loc("n{n}")' for n in range(400)]
        body = "\n".join([*lines, f"return %v400 : {ty}"])
        self.report(f"func.func @main(%v0: {ty}) -> {ty} {{\n{body}\n}}", "--lower-to=tloop")
        self.browser.click("#query")
        self.browser.submit("n390")
        self.assertIn("%v391 = tloop.nest", self.marked("tloop"))
        self.assertLess(len(self.browser.texts(".row")), 200)
        top = self.browser.evaluate(
            "document.querySelector('.box.marked').getBoundingClientRect().y"
        )
        self.assertTrue(0 < top < self.browser.evaluate("innerHeight"))


if __name__ == "__main__":
    unittest.main()
