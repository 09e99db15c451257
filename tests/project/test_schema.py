"""The published schema is the one that the field tables give."""

from support.program import BUILD, ROOT, execute


def test_the_schema_is_up_to_date(tmp_path):
    assert execute([BUILD / "busmeter-manual", "schema", tmp_path / "schema.json"]).code == 0
    assert (tmp_path / "schema.json").read_text() == (ROOT / "docs/report.schema.json").read_text(), (
        "run build/busmeter-manual schema docs/report.schema.json"
    )
