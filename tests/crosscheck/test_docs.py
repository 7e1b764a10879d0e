"""The manual's commands.

A page's `console` blocks are run in order, in one shell and an empty folder, and must print what
the page shows on standard output; `...` stands for any text. A block after `<!-- file: PATH -->` is
written there first. In `sh` blocks, which need more than a test has, every flag must exist.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)```", re.S)


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    found = BLOCK.findall(page.read_text())
    return [text.replace("\\\n", "") for _, kind, text in found if kind == language]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=name_of)
def test_console_blocks_print_what_they_show(page, build, tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "build").symlink_to(build)
    for name, _, text in BLOCK.findall(page.read_text()):
        if name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.M)
    script = "set -e\ntrap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
    for number, (command, _) in enumerate(steps):
        script += f"{{ {command}\n}} >../{number}.out\n"
    environment = os.environ | {"PATH": f"{build}:{os.environ['PATH']}"}
    environment.setdefault("FEDCAST_PYTHON", sys.executable)
    subprocess.run(["bash", "-c", script], cwd=folder, env=environment, check=True, timeout=300)

    for number, (command, shown) in enumerate(steps):
        printed = (tmp_path / f"{number}.out").read_text()
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert re.fullmatch(pattern, printed, re.S), f"{command} printed:\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_flags_exist_and_links_lead_somewhere(page, build):
    for line in "".join(blocks(page, "sh")).splitlines():
        for command, rest in re.findall(r"\bfedcast ((?:db )?[a-z]+)\b([^|&;#)]*)", line):
            usage = subprocess.check_output(
                [build / "fedcast", *command.split(), "--help"], text=True
            )
            for flag in re.findall(r"(?<= )--?[A-Za-z][a-z-]*", rest):
                assert re.search(rf"{flag}\b", usage), f"{command} has no {flag}"

    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
