"""`python -m winnow.sandbox` starts one sandbox, or says what to do so that one will start."""

import sys

from winnow.config.settings import SandboxSettings
from winnow.errors import WinnowError
from winnow.sandbox.bubblewrap.backend import Bubblewrap

if __name__ == "__main__":
    try:
        Bubblewrap(SandboxSettings())
    except WinnowError as error:
        if "--optional" not in sys.argv:
            sys.exit(f"error: {error}")
        print(f"note: {error}\nWithout one, `winnow diagnose`, `retain` and `figures` still work.")
