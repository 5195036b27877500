"""The detector's network. tools/ui/vision/cells.ts reads its output."""

import json
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SHAPE = json.loads((Path(__file__).parent / "../tools/ui/vision/controls.json").read_text())
KINDS, CELL, MARGIN = SHAPE["kinds"], SHAPE["cell"], SHAPE["margin"]


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2 * dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(True))


def double(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2)


class Network(nn.Module):
    """
    Takes red, green and blue from 0 to 255, with sides that are multiples of 32. For each cell of 8 by 8 pixels it
    gives a logit of being in a control and the logarithms of the distances to that control's left, top, right and
    bottom; the same five for a list, which may hold controls; and a logit for each kind.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(4, 32, 4, 4, bias=False), nn.BatchNorm2d(32), nn.ReLU(True))
        self.down = nn.ModuleList([layer(32, 56, stride=2), layer(56, 80, stride=2), layer(80, 80, stride=2)])
        self.fine, self.middle, self.coarse = layer(32, 32), layer(56, 56), layer(80, 80)
        self.wide = nn.ModuleList(layer(80, 80, dilation=dilation) for dilation in (1, 2, 4))
        self.up = nn.ModuleList([layer(80, 80), layer(80, 56, 1), layer(56, 56)])
        self.head = nn.Conv2d(56, 10 + len(KINDS), 1)
        self.head.weight.data *= 0.1
        self.head.bias.data[:10] = torch.tensor([-1.5, 3, 2.3, 3, 2.3, -1.5, 4.5, 4.5, 4.5, 4.5])

    def forward(self, picture: Tensor) -> Tensor:
        red, green, blue = picture.split(1, 1)
        grey = (red + green + blue) / 3
        padded = F.pad(grey, (0, 1, 0, 1))
        # A border can be three levels from its face, and text two hundred. This curve makes both plain.
        steps = torch.cat([padded[:, :, :-1, 1:] - grey, padded[:, :, 1:, :-1] - grey, (blue - red) / 4], 1)
        x = self.stem(torch.cat([steps / (steps.abs() + 1).sqrt() / 4, grey / 128 - 1], 1))
        x = self.down[0](x + self.fine(x))
        cells = x + self.middle(x)
        x = self.down[1](cells)
        blocks = x + self.coarse(x)
        x = self.down[2](blocks)
        for wide in self.wide:
            x = x + wide(x)
        x = blocks + double(x)
        x = cells + double(self.up[1](x + self.up[0](x)))
        return self.head(x + self.up[2](x))
