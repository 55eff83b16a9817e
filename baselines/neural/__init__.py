"""What the learned methods share: networks, batches, losses and one trainer."""

import numpy as np
import torch

from levbench.sequences import ALPHABET


def upload(array: np.ndarray, device: str | torch.device) -> torch.Tensor:
    """Copy to a device. From pinned memory the host need not wait for a GPU to catch up."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def one_hot(codes: np.ndarray, like: torch.Tensor) -> torch.Tensor:
    """(read, position, letter), on the device and in the type of `like`. Padding is all zeros."""
    letters = torch.arange(len(ALPHABET), device=like.device)
    return (upload(codes, like.device)[..., None] == letters).to(like.dtype)
