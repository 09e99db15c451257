"""The tables of docs/performance.md. Each stands between `<!-- SUITE -->` and `<!-- end -->`."""

import re


def place_of(suite: str) -> re.Pattern[str]:
    return re.compile(rf"(<!-- {re.escape(suite)} -->\n)(?:(?!<!--).)*(<!-- end -->)", re.DOTALL)


def has_table(page: str, suite: str) -> bool:
    return place_of(suite).search(page) is not None


def with_table(page: str, suite: str, text: str) -> str:
    return place_of(suite).sub(lambda marks: f"{marks[1]}{text}\n{marks[2]}", page)
