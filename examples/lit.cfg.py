"""Configuration for lit, for the examples' own tests. `examples/test` builds and runs them."""

from pathlib import Path

# lit runs this file with these two already defined.
config = globals()["config"]
lit_config = globals()["lit_config"]

examples = Path(__file__).resolve().parent
lit_config.load_config(config, str(examples.parent / "lit-tests" / "lit.cfg.py"))

built = Path(config.test_exec_root).parent
config.environment["RT_COMPILE_CACHE_MB"] = "0"
config.name = "rt-examples"
config.test_source_root = str(examples)
config.test_exec_root = str(built / "lit-examples")
config.substitutions.append(("%built", str(built)))
