import runpy
from pathlib import Path


def test_the_manual_lists_every_key_of_the_schemas():
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts/list_keys.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/list_keys.py"
