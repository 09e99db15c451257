"""What terminals, loggers, web pages and editors do to a pasted output."""

import re

PREFIXES = [
    lambda n: "3: ",
    lambda n: "[1,0]<stdout>:",
    lambda n: "node-17: ",
    lambda n: "> ",
    lambda n: f"{n + 1:6}\t",
    lambda n: f"2031-05-06T07:08:{n % 60:02}.{n * 7919}Z ",
    lambda n: f"May  6 07:08:{n % 60:02} box job[{n + 95}]: ",
    lambda n: f"[{n * 0.37:9.3f}] INFO | ",
]


def mangle(text, rng, layouts=("prefixed", "prefixed", "joined", "glued", "spaced", "as it was")):
    if rng.random() < 0.5:
        text = text.expandtabs(rng.choice([1, 4, 8]))
    lines = text.splitlines()
    if rng.random() < 0.3:
        lines = [f"\033[1;32m{line}\033[0m" for line in lines]
    if rng.random() < 0.3:
        lines = [re.sub(" (?= )", "\N{NO-BREAK SPACE}", line) for line in lines]
    layout = rng.choice(layouts)
    if layout == "prefixed":
        prefix = rng.choice(PREFIXES)
        lines = [(prefix(n) + line).rstrip() for n, line in enumerate(lines)]
    text = {"joined": " ", "glued": "", "spaced": "\n\n"}.get(layout, "\n").join(lines) + "\n"
    if rng.random() < 0.5:
        text = f'Running on 2 hosts {{"a", 3}} gave:\n```\nme@box:~$ ./run\n{text}```\n2 look slow. Why?\n'
    text = text.replace("\n", rng.choice(["\n", "\r\n"]))
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))
