"""Fits a small network to archived observations and forces."""

import torch
from torch import nn

from upright.envs.cartpole.task import USUAL_STATE
from upright.network import Floats
from upright.training.descent import Adam

HIDDEN = 20
STEPS, BATCH, LEARNING_RATE = 1500, 256, 1e-2


def fit(observations: Floats, forces: Floats, seed: int) -> tuple[nn.Sequential, list[float]]:
    """A 5-20-20-1 network in the data's own units, and each step's RMS error in N.

    It has no biases, so it is an odd function, as the physics is.
    """
    torch.manual_seed(seed)
    usual = torch.tensor([*USUAL_STATE, USUAL_STATE[0]], dtype=torch.float32)
    inputs, labels = torch.from_numpy(observations) / usual, torch.from_numpy(forces)
    largest = labels.abs().max().clamp(min=1e-6)
    first, middle, last = (
        nn.Linear(*sizes, bias=False)
        for sizes in ((len(usual), HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, 1))
    )
    network = nn.Sequential(first, nn.Tanh(), middle, nn.Tanh(), last)
    optimizer = Adam(network.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    errors = []
    for picks in torch.randint(len(inputs), (STEPS, BATCH)):
        miss = network(inputs[picks]) - labels[picks] / largest
        optimizer.zero_grad()
        miss.abs().mean().backward()  # not squares, which neglect the small forces near balance
        optimizer.step()
        schedule.step()
        errors.append(float(miss.detach().square().mean().sqrt() * largest))
    first.weight.data /= usual
    last.weight.data *= largest
    return network, errors
