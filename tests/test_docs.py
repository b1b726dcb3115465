import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_manual_lists_every_key_of_the_schemas():
    for path, write in runpy.run_path(str(ROOT / "scripts/list_keys.py"))["PAGES"].items():
        assert path.read_text() == write(), "run scripts/list_keys.py"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors_of(target), (page, path, anchor)
