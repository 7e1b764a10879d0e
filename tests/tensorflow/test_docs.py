import re
import shlex

from support import ROOT, command


def test_the_code_in_coming_from_tff(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "tff.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    for index, (language, code) in enumerate(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)):
        if language == "python":
            source = tmp_path / f"block{index}.py"  # AutoGraph reads a function's source.
            source.write_text(code)
            exec(compile(code, source, "exec"), names)
        elif code.startswith("fedcast "):
            for line in code.splitlines():
                command(*shlex.split(line)[1:])
    assert {"metrics", "pricing"} <= names.keys()
