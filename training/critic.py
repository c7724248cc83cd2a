"""Fits PPO's critic on a second thread. No rollout needs the critic before its last step."""

import copy
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

import torch
from torch import Tensor, nn

from upright.training.descent import Adam, descend


class CriticTrainer:
    """Works on a private copy, so the result does not depend on how the threads interleave."""

    def __init__(self, critic: nn.Module, max_grad_norm: float) -> None:
        self._critic, self._copy, self._max_grad_norm = critic, copy.deepcopy(critic), max_grad_norm
        self._optimizer = Adam(self._copy.parameters(), eps=1e-5)
        threads = (torch.get_num_threads(),)
        self._pool = ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=threads)
        self._job: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._pool:
            self.finish()

    def fit(self, seen: Tensor, returns: Tensor, batches: Sequence[Tensor], rate: float) -> None:
        """Start a step of regression for each batch of row numbers, and return at once."""
        self._optimizer.param_groups[0]["lr"] = rate
        self._job = self._pool.submit(self._fit, seen, returns, batches)

    def finish(self) -> None:
        """Wait for the fit, and give the critic its result."""
        if self._job is not None:
            self._job.result()
            self._critic.load_state_dict(self._copy.state_dict())

    def _fit(self, seen: Tensor, returns: Tensor, batches: Sequence[Tensor]) -> None:
        for batch in batches:
            values = self._copy(seen.index_select(0, batch)).squeeze(1)
            loss = nn.functional.mse_loss(values, returns.index_select(0, batch))
            descend(self._optimizer, loss, self._max_grad_norm)
