"""The model that acts. Importing this package does not import torch."""

from winnow.policy.protocol import Policy, Reply, Request

__all__ = ["Policy", "Reply", "Request"]
