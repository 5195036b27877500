"""Trains the detector and saves it. Arguments: the folders of real and of invented pictures, the steps, the output."""

import random
import sys

import numpy as np
import onnx
import torch
from network import CELL, Network
from onnx import helper, numpy_helper
from pictures import UNSURE, Apps, Sample, batch, load_all
from torch.nn import functional as F


def loss_of(pictures: torch.Tensor, said: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
    # Most of a window is blank, and says little.
    grey = pictures.mean(1, keepdim=True)
    contrast = F.max_pool2d(F.max_pool2d(grey, CELL), 3, 1, 1) + F.max_pool2d(F.max_pool2d(-grey, CELL), 3, 1, 1)
    weight = 0.25 + 0.75 * (contrast[:, 0] > 3)
    loss = torch.zeros(())
    for first, part in ((0, 1), (5, 0.3)):
        share = cells[:, first]
        inside = F.binary_cross_entropy_with_logits(
            said[:, first], (share > 0).float(), weight + share, reduction="sum"
        )
        distances = (said[:, first + 1 : first + 5] - cells[:, first + 1 : first + 5]).abs().mean(1)
        loss += part * (inside + 8 * (distances * share).sum())
    kinds = F.cross_entropy(said[:, 10:], cells[:, 10].long(), ignore_index=UNSURE, reduction="none")
    return (loss + 2 * (kinds * cells[:, 0]).sum()) / weight.numel()


def train(real: Apps, invented: list[Sample], steps: int) -> Network:
    network = Network().to(memory_format=torch.channels_last)
    filters = [each for each in network.parameters() if each.dim() == 4 and each is not network.head.weight]
    # Muon, which learns in far fewer steps, takes only matrices. These are views of the filters.
    matrices = [each.detach().permute(0, 2, 3, 1).flatten(1) for each in filters]
    rest = [each for each in network.parameters() if all(each is not other for other in filters)]
    optimizers = [torch.optim.Muon(matrices, 0.01, weight_decay=0.03), torch.optim.AdamW(rest, 0.004, weight_decay=0)]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 100, 1, (1 - step / steps) / 0.7))
        for each in optimizers
    ]
    mean = 0.0
    for step in range(steps):
        # So few crops give noisy statistics. The last steps use the settled ones, as the saved network does.
        network.train(step < 0.75 * steps)
        pictures, cells = map(torch.from_numpy, batch(real, invented, 0.3 + 0.3 * step / steps))
        pictures = pictures.float().permute(0, 3, 1, 2)
        loss = loss_of(pictures, network(pictures), cells)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        for matrix, each in zip(matrices, filters):
            matrix.grad = each.grad.permute(0, 2, 3, 1).flatten(1)
        for each in optimizers + schedules:
            each.step()
        mean += loss.item() / 250
        if step % 250 == 249:
            print(f"step {step + 1}: loss {mean:.3f}", flush=True)
            mean = 0
    return network.eval()


def save(network: Network, path: str) -> None:
    sides = {"picture": {2: "height", 3: "width"}}
    names = {"input_names": ["picture"], "output_names": ["cells"]}
    torch.onnx.export(network, torch.zeros(1, 3, 64, 64), path, dynamic_axes=sides, dynamo=False, **names)
    model = onnx.load(path)
    # Weights are stored in 16 bits, and widened when the model is loaded.
    for tensor in model.graph.initializer:
        name = tensor.name
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), f"{name}.half"))
        model.graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)


if __name__ == "__main__":
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    invented = [each for toolkit in load_all(sys.argv[2], False) for each in toolkit]
    save(train(load_all(sys.argv[1], True), invented, int(sys.argv[3])), sys.argv[4])
