"""Presses Tab in real shells, with the completions of an installed prefix, and reads its man page."""

import os
import pty
import select
import subprocess

from support.program import STUCK_SECONDS, execute

SHELLS = ["bash", "zsh", "fish"]
PROMPT = b"ready>"
# In place of the program: it shows the words that the shell ended up with.
ECHO = "busmeter() { printf '<<%s>>\\n' \"$*\"; }; PS1='rea''dy>'"


def read_to_prompt(terminal):
    seen = b""
    while PROMPT not in seen.rpartition(b">>\r\n")[2] or b">>\r\n" not in seen:
        assert select.select([terminal], [], [], STUCK_SECONDS)[0], seen
        seen += os.read(terminal, 65536)
    return seen.decode()


def type_into(command, setup, lines, **options):
    terminal, far_end = pty.openpty()
    streams = {"stdin": far_end, "stdout": far_end, "stderr": far_end}
    finished = []
    with subprocess.Popen(command, start_new_session=True, **streams, **options) as shell:
        try:
            os.close(far_end)
            os.write(terminal, f"{setup}; {ECHO}; busmeter\n".encode())
            read_to_prompt(terminal)
            for line in lines:
                os.write(terminal, f"busmeter {line}\t%\n".encode())
                seen = read_to_prompt(terminal)
                assert "_busmeter" not in seen and "_arguments" not in seen, seen  # as errors name them
                finished.append(seen.rpartition("<<")[2].partition(">>")[0])
        finally:
            shell.kill()
            os.close(terminal)
    return finished


def ask_fish(share, lines, **options):
    """fish says what it would offer, so it needs no terminal."""
    script = (
        'set fish_complete_path $argv[1]; for line in $argv[2..]; complete -C "busmeter $line"; echo %; end'
    )
    command = ["fish", "--no-config", "-c", script, "--", share / "fish" / "vendor_completions.d", *lines]
    run = execute(command, **options)
    assert (run.code, run.err) == (0, "")
    finished = []
    for line, answer in zip(lines, run.out.split("%\n")[:-1], strict=True):
        head, space, word = line.rpartition(" ")
        offers = {offer.split("\t")[0] for offer in answer.splitlines() if offer.startswith(word)}
        stem = min(offers) if len(offers) == 1 else word
        gap = " " if len(offers) == 1 and stem[-1] not in "=/" else ""
        finished.append(f"{head}{space}{stem}{gap}%")
    return finished


def complete(shell, prefix, lines, home, **options):
    """What each line of arguments becomes after a Tab, with % for the cursor. It runs in `home`."""
    share = prefix / "share"
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": str(home), "TERM": "vt100", "INPUTRC": os.devnull}
    options = {"env": env, "cwd": home, **options}
    if shell == "fish":
        return ask_fish(share, lines, **options)
    if shell == "bash":
        setup = f". {share}/bash-completion/completions/busmeter"
        return type_into(["bash", "--norc", "-i"], setup, lines, **options)
    # zsh looks under /usr by itself.
    path = "" if share.parts[1:] == ("usr", "share") else f"fpath+=({share}/zsh/site-functions); "
    return type_into(["zsh", "-f", "-i"], f"{path}autoload compinit; compinit -u -D", lines, **options)


def man_page(prefix, **options):
    """As man finds it from the PATH, on a narrow terminal, and with every warning that groff has."""
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "MANPATH": None, "MANWIDTH": 80, "LC_ALL": "C.UTF-8"}
    assert execute(["man", "--where", "busmeter"], env=env, **options).out.startswith(f"{prefix}/share/man/")
    run = execute(["man", "--warnings=w", "busmeter"], env=env, **options)
    assert (run.code, run.err) == (0, "")
    return run.out
