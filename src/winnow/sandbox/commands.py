"""What the backends share: encoding a command, the trial launch, and holding deleted files open."""

import shlex
from collections.abc import Mapping

from winnow.errors import InfrastructureError
from winnow.sandbox.protocol import CommandResult, Machine, Sandbox

SHUT_DOWN = CommandResult("The machine has shut down.", None)
UNSENDABLE = CommandResult("The command is too long, or holds a NUL byte.", 126)
_MAX_BYTES = 60_000  # below a pipe's capacity, so that sending one cannot block

# The holder is a shell under another name, which waits on an empty pipe. Nothing here forks while
# it waits, so that a process has the same id in every rerun.
_HOLD = """
exec 3<>{path} 4<> <(:) && rm {path} && mkdir {path} && ln -s /usr/bin/bash {path}/{name} || exit
echo 'read -u 4' | (exec -a {name} {path}/{name}) &>/dev/null &
until read -r name </proc/$!/comm && [ "$name" = {name} ]; do :; done
rm -r {path} && echo $!
"""


def encode_command(command: str) -> bytes | None:
    encoded = command.encode(errors="replace")
    return None if b"\0" in encoded or len(encoded) > _MAX_BYTES else encoded + b"\0"


def run_trial(sandbox: Sandbox) -> None:
    """Boot an empty machine and run one command, to find out early whether the sandbox works."""
    with sandbox.boot({}, 1 << 20, "/") as machine:
        if (result := machine.run("true | cat")).exit_code != 0:
            raise InfrastructureError(f"A trial command failed in the sandbox: {result}")


def hold_open(machine: Machine, held: Mapping[str, str]) -> dict[str, int]:
    """Delete each file, and return the id of the process that still has it as descriptor 3."""
    holders = {}
    for path, name in held.items():
        quoted = shlex.quote(name[:15])  # the kernel keeps no more
        result = machine.run(_HOLD.format(path=shlex.quote(path), name=quoted))
        if result.exit_code != 0:
            raise InfrastructureError(f"{path} could not be held open: {result}")
        holders[path] = int(result.output)
    return holders
