"""`python -m busmeter` is the program, for an environment whose bin is not on the PATH."""

import os
import subprocess
import sys

from . import program

command = [str(program()), *sys.argv[1:]]
if os.name == "nt":
    # There, exec would let the caller go on before the program ends.
    sys.exit(subprocess.call(command))
os.execv(command[0], command)
