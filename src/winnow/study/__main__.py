"""What each rule runs: `python -m winnow.study PROVENANCE`, where that file names the job."""

import sys

from winnow.study.fork_server import run_in_fork

code = run_in_fork(sys.argv[1])
if code is None:
    from winnow.study.runner import main

    code = main(sys.argv[1])
sys.exit(code)
