"""Run untrusted commands on a disk of fixed size, within limits."""

from winnow.sandbox.protocol import CommandResult, Disk, Entry, Machine, Sandbox

__all__ = ["CommandResult", "Disk", "Entry", "Machine", "Sandbox"]
