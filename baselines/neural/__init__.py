"""What the learned methods share: networks, batches, losses and one trainer."""
