"""The paper's logic and DeepCog's cost, in torch. Samples run along the last axis, and `present` masks padding."""

import torch
from torch import Tensor

ALPHA = 0.5


def eq(forecast: Tensor, truth: Tensor) -> Tensor:
    """How true it is that the two are equal."""
    return 1 / (1 + ALPHA * (forecast - truth).abs())


def at_least(larger: Tensor, smaller: Tensor) -> Tensor:
    return 1 / (1 + ALPHA * (smaller - larger).relu())


def forall(truths: Tensor, present: Tensor | None = None) -> Tensor:
    """The p-mean error with p = 2. As a norm, its gradient is finite where everything is true; as a root, it is not."""
    present = torch.ones_like(truths) if present is None else present
    distance: Tensor = torch.linalg.vector_norm((1 - truths) * present, dim=-1)
    return 1 - distance / present.sum(dim=-1).sqrt()


def deepcog(error: Tensor, alpha: float, epsilon: float) -> Tensor:
    """For error = forecast - truth. It is least at epsilon * alpha, so it aims that far above the truth."""
    aim = epsilon * alpha
    beyond = torch.where(error <= aim, alpha - error / epsilon, alpha / (1 - aim) * (error - aim))
    return torch.where(error < 0, alpha - epsilon * error, beyond)
