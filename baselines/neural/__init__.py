"""What the learned methods share: networks, batches, losses and one trainer."""

import numpy as np
import torch

from levbench.sequences import ALPHABET


def upload(array: np.ndarray, device: str | torch.device) -> torch.Tensor:
    """The array as a tensor of the same type on a device. On the CPU the two share memory."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        # From pinned memory the host need not wait for the GPU to catch up.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def one_hot(codes: np.ndarray, like: torch.Tensor) -> torch.Tensor:
    """Padded codes as a tensor of shape (read, position, letter), with five letters.

    The result has the device and type of `like`, which may be any parameter of the network.
    Padding is all zeros.
    """
    letters = torch.arange(len(ALPHABET), device=like.device)
    return (upload(codes, like.device)[..., None] == letters).to(like.dtype)
