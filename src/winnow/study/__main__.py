"""What each rule runs: `python -m winnow.study LOG`, with the job on standard input."""

import json
import sys

from winnow.study.fork_server import delegated

arguments = [sys.argv[1], sys.stdin.read()]
code = delegated(json.loads(arguments[1])["stage"], arguments)
if code is None:
    from winnow.study.runner import main

    code = main(*arguments)
sys.exit(code)
