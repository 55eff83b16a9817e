"""The paper's layer stack as written: the reference in tests, and the rival in benchmarks."""

import torch
from torch import nn
from torch.nn import functional as F


class Literal(nn.Module):
    def __init__(self, net, width, dim, scale=1):
        super().__init__()
        channels, layers, inputs = (256 if net.endswith("w") else 64), [], 5
        for _ in range(5):
            for _ in range(2 if "10" in net else 1):
                layers.append(nn.Conv1d(inputs, channels, 3, padding=1))
                inputs = channels
            layers += [nn.AvgPool1d(2), nn.ReLU()]
        self.trunk = nn.Sequential(*layers)
        self.head = nn.Sequential(
            nn.Linear(channels * width // 32, 4 * dim),
            nn.ReLU(),
            nn.Linear(4 * dim, dim),
        )
        self.norm = nn.BatchNorm1d(dim, eps=1e-9, affine=False)
        self.initial_scale = scale
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, codes):
        x = F.one_hot(torch.from_numpy(codes).long(), 6)[..., :5].to(self.scale.dtype)
        features = self.trunk(x.transpose(1, 2))
        return self.norm(self.head(features.transpose(1, 2).flatten(1))) * (
            self.scale * self.initial_scale
        )

    @torch.no_grad()
    def copy(self, fused):
        """Take the weights of one of our networks."""
        for mine, theirs in self.paired_with(fused):
            mine.copy_(as_literal(theirs, mine))
        self.norm.load_state_dict(fused.head[-1].norm.state_dict())
        self.initial_scale = fused.head[-1].initial_scale
        return self

    def paired_with(self, fused):
        convolutions = [layer for layer in self.trunk if isinstance(layer, nn.Conv1d)]
        stages = fused.trunk.stages
        mine = [c.weight for c in convolutions] + [c.bias for c in convolutions]
        theirs = [w for s in stages for w in s.weights] + [b for s in stages for b in s.biases]
        return zip(
            [*mine, *self.head.parameters(), self.scale],
            [*theirs, *fused.head.parameters()],
            strict=True,
        )


def as_literal(tensor, like):
    return tensor.unflatten(1, (3, -1)).transpose(1, 2) if like.ndim == 3 else tensor
