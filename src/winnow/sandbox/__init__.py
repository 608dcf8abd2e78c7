"""Run untrusted commands on a disk of fixed size, within limits."""

from winnow.sandbox.protocol import CommandResult, Disk, Entry, Extras, Machine, Peer, Sandbox
from winnow.sandbox.python_tests import failure_of

__all__ = ["CommandResult", "Disk", "Entry", "Extras", "Machine", "Peer", "Sandbox", "failure_of"]
