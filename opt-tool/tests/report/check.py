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
