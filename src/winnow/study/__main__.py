"""What each rule runs: `python -m winnow.study PROVENANCE`, where that file names the job."""

import sys

from winnow.study.fork_server import run_in_fork
from winnow.study.watch import channel

channel.begin_job(sys.argv[1])
code = run_in_fork(sys.argv[1])
if code is None:
    from winnow.study.runner import main

    code = main(sys.argv[1])
channel.send(sys.argv[1], exit_code=code)
sys.exit(code)
