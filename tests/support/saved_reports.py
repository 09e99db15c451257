"""The saved version-1 reports, one of each command, and variations on them."""

import json

from support.program import BUSMETER, ROOT, execute

FIXTURES = {
    path.stem: path for path in sorted((ROOT / "tests" / "support" / "fixtures" / "version-1").glob("*.json"))
}
FORMATS = ("text", "json", "csv", "markdown", "html", "prometheus", "svg")
HOSTILE = (
    '=1+1|<script>x</script>*a* _b_ [c](d) `e` ~f~ $g$ &amp; "h\\',
    "\x1b[31mred\x9b\n# next\r---",
    "@all http://a.test/ www.b.test c@d.test ä",
)
# Like those, it is no name for a host list.
PLAIN = "plain name"
# The keys that hold free text.
NAMES = {"name", "host", "model", "target", "title", "detail", "reason", "quoted_also", "driver"}


def load(command):
    return json.loads(FIXTURES[command].read_text())


def renamed(value, text, key=""):
    """A report in which every name of a host, a device or a target is `text`."""
    if isinstance(value, list):
        return [renamed(item, text) for item in value]
    if isinstance(value, dict):
        is_code = "status" in value
        return {k: v if k == "name" and is_code else renamed(v, text, k) for k, v in value.items()}
    return text if isinstance(value, str) and key in NAMES else value


def save(tmp_path, report):
    path = tmp_path / "saved.json"
    path.write_text(json.dumps(report))
    return path


def rendered(tmp_path, form, report, *arguments):
    run = execute(
        [BUSMETER, "report", save(tmp_path, report), "--format", form, *arguments], encoding="utf-8"
    )
    assert run.code == 0, run.err
    return run.out
