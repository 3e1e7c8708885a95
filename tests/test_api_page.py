import robustda
from docs import build_api


def test_the_api_page_is_current():
    assert build_api.PAGE.read_text("utf-8") == build_api.build(), "Run python docs/build_api.py"


def test_the_api_page_has_every_top_level_name():
    page = build_api.build()
    assert [name for name in robustda.__all__ if f"\n### {name}\n" not in page] == []
