"""The peers of cuda/Matrix.cpp and resnet/OnCuda.cpp."""

from functools import partial

import torch
import torch._inductor.config
import torch.nn.functional as F
import torchvision
from registry import Call, compiled, row


def image(count: int, channels: int, side: int) -> torch.Tensor:
    values = torch.randn(count, channels, side, side, device="cuda", dtype=torch.half)
    return values.contiguous(memory_format=torch.channels_last)


def resnet50(batch: int) -> Call:
    """Frozen, so that batch norm is folded, and replayed as a graph."""
    model = torchvision.models.resnet50().eval().cuda().half().to(memory_format=torch.channels_last)
    with torch._inductor.config.patch(freezing=True):
        call = compiled(model, image(batch, 3, 224))
        for _ in range(3):
            call()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            call()
    return lambda: (graph.replay(), call)  # The call owns the weights and the input.


def linear(m: int, n: int, k: int) -> Call:
    x, weight = (torch.randn(rows, k, device="cuda", dtype=torch.bfloat16) for rows in (m, n))
    return compiled(lambda x, weight: F.linear(x, weight).contiguous(), x, weight)


def convolution(inputs: int, outputs: int, size: int, stride: int, side: int) -> Call:
    def layer(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        return F.relu(F.conv2d(x, weight, bias, stride, size // 2))

    bias = torch.randn(outputs, device="cuda", dtype=torch.half)
    return compiled(layer, image(64, inputs, side), image(outputs, inputs, size), bias)


for batch in (64, 1):
    row(f"resnet50/batch_{batch}")(partial(resnet50, batch))

# For the other products torch.compile makes the same cuBLAS call as eager mode.
for sizes in ((1, 4096, 4096), (2048, 50257, 768)):
    row("linear/{}x{}x{}".format(*sizes))(partial(linear, *sizes))

for shape in ((3, 64, 7, 2, 224), (64, 64, 3, 1, 56), (64, 256, 1, 1, 56), (256, 256, 3, 1, 14)):
    row("conv/{0}to{1}_{2}x{2}_stride{3}_at{4}".format(*shape))(partial(convolution, *shape))
