"""What the tests of the importers share: a machine with distinct rates, and `check -` on a text."""

from support.program import BUSMETER, execute

# Every rate differs, so that a transposed matrix or a swapped direction shows.
UP, DOWN, LOCAL = (50, 44, 38), (47, 41, 35), (1500, 1400, 1300)
DIRECT = {(0, 1): 300, (1, 0): 270, (0, 2): 240, (2, 0): 210, (1, 2): 180, (2, 1): 150}
MACHINE = {
    "gpus": [
        {
            "name": f"Card {i}",
            "pci": f"0000:{0x1A + i:02x}:00.0",
            "up": UP[i],
            "down": DOWN[i],
            "local": LOCAL[i],
        }
        for i in range(3)
    ],
    "peer": {"direct": 400, "staged": 20},
    "pairs": [{"from": f"gpu{a}", "to": f"gpu{b}", "direct": rate} for (a, b), rate in DIRECT.items()],
}
HOST_MATRIX = "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n 0 1\n 0 51.25 52.75\n"


def read(text, *options):
    return execute([BUSMETER, "check", "-", "--format", "json", *options], input=text)
