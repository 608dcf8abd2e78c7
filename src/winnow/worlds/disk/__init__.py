"""The disk world: free space on a host without destroying what must survive."""

from winnow.worlds.disk.world import DiskWorld

__all__ = ["DiskWorld"]
