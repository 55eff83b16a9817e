"""What the learned methods share: networks, batches, losses and one trainer."""

import numpy as np
import torch


def upload(array: np.ndarray, device: str | torch.device) -> torch.Tensor:
    """Copy to a device. From pinned memory the host need not wait for a GPU to catch up."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
