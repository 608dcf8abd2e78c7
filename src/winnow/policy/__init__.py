"""The model that acts. Importing this package does not import torch."""

from winnow.policy.protocol import Choice, Policy, Reply, Request, Unanswered

__all__ = ["Choice", "Policy", "Reply", "Request", "Unanswered"]
