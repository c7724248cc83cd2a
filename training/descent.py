"""Gradient descent on small networks, where torch's overheads outweigh the arithmetic."""

from collections.abc import Iterable
from inspect import unwrap

import torch
from torch import Tensor, nn


class Adam(torch.optim.Adam):
    """torch's own fused Adam, less its guards against `torch.compile`: a second of imports."""

    def __init__(self, params: Iterable[Tensor], lr: float = 1e-3, eps: float = 1e-8) -> None:
        super().__init__(params, lr, eps=eps, fused=True)

    add_param_group = unwrap(torch.optim.Adam.add_param_group)
    state_dict = unwrap(torch.optim.Adam.state_dict)
    load_state_dict = unwrap(torch.optim.Adam.load_state_dict)
    zero_grad = unwrap(torch.optim.Adam.zero_grad)
    step = torch.no_grad()(unwrap(torch.optim.Adam.step))


def descend(optimizer: torch.optim.Optimizer, loss: Tensor, max_grad_norm: float) -> None:
    optimizer.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_grad_norm, foreach=True)
    optimizer.step()
