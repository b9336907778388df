#!/usr/bin/env python3
"""usage: record.py WHEELS

Writes recorded/: PyTorch's answers for the operators of torchvision and torchaudio, and a program
that calls them. Needs torch, a torchvision that runs with it, and safetensors. torchaudio's binary
is taken from the folder WHEELS.
"""

import sys
from pathlib import Path

import torch
import torchvision
from safetensors.torch import save_file
from torch import Tensor, nn

sys.path.append(str(Path(__file__).parent.parent / "program"))
import export

FOLDER = Path(__file__).parent / "recorded"
vision, audio = torch.ops.torchvision, torch.ops.torchaudio


class Detector(nn.Module):
    """There is something to fuse before, between and after the extensions' operators."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU())
        self.offsets = nn.Conv2d(4, 18, 1)
        self.deform = torchvision.ops.DeformConv2d(4, 4, 3, padding=1)
        self.head = nn.Linear(16, 5)

    def forward(
        self, image: Tensor, boxes: Tensor, labels: Tensor, frames: Tensor
    ) -> tuple[Tensor, ...]:
        features = self.stem(image)
        features = self.deform(features, self.offsets(features))
        regions = nn.functional.pad(boxes, (1, 0))
        pooled = vision.roi_align(features.tanh() * 2, regions, 1.0, 2, 2, 2, True)
        logits = self.head(pooled.flatten(1)).relu()
        kept = vision.nms(boxes, logits.sum(1), 0.3)
        count = torch.full((1,), labels.size(1))
        path, _ = audio.forced_align(logits.log_softmax(1)[None], labels, frames, count, 0)
        return logits[kept].sigmoid() + 1, kept, path


def aligned_like(scores: Tensor, labels: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return labels.new_empty(scores.shape[:2]), scores.new_empty(scores.shape[:2])


def random_boxes(count: int) -> Tensor:
    corners = torch.rand(count, 2) * 4
    return torch.cat([corners, corners + 1 + torch.rand(count, 2) * 3], 1)


def main() -> None:
    torch.ops.load_library(Path(sys.argv[1]) / "torchaudio/lib/libtorchaudio.abi3.so")
    torch.library.register_fake("torchaudio::forced_align", aligned_like)
    torch.manual_seed(1)
    boxes, scores, image = random_boxes(70), torch.rand(70), torch.randn(2, 4, 8, 8)
    regions = torch.cat([torch.randint(2, (6, 1)), boxes[:6]], 1)
    weight, bias = torch.randn(6, 2, 3, 3), torch.randn(6)
    offset, mask = torch.randn(2, 18, 4, 4), torch.rand(2, 9, 4, 4)
    emissions, labels = torch.randn(1, 12, 5).log_softmax(2), torch.tensor([[1, 3, 3, 2]])
    path, _ = audio.forced_align(emissions, labels, torch.tensor([12]), torch.tensor([4]), 0)
    signal, feedback = torch.randn(2, 3, 16), torch.rand(3, 3) / 2
    filtered = torch.zeros(2, 3, 18)
    audio._lfilter_core_loop(signal, feedback, filtered)
    given = {"boxes": boxes, "scores": scores, "image": image, "regions": regions}
    given |= {"weight": weight, "bias": bias, "offset": offset, "mask": mask}
    given |= {"emissions": emissions, "labels": labels, "signal": signal, "feedback": feedback}
    answers = {
        "nms": vision.nms(boxes, scores, 0.4),
        "roi_align": vision.roi_align(image, regions, 0.9, 3, 2, -1, True),
        "deform_conv2d": vision.deform_conv2d(
            image, weight, offset, mask, bias, 2, 2, 1, 1, 1, 1, 2, 1, True
        ),
        "forced_align": path,
        "lfilter": filtered,
    }
    save_file(given | answers, FOLDER / "operators.safetensors")

    inputs = {"image": torch.randn(1, 3, 8, 8), "boxes": random_boxes(12), "labels": labels}
    inputs["frames"] = torch.tensor([12])
    detector = Detector().eval().requires_grad_(False)
    export.FOLDER, export.__file__ = FOLDER, __file__  # where it saves, and the path that it hides
    export.save("detector", detector, tuple(inputs.values()))
    save_file(inputs, FOLDER / "detector.in.safetensors")
    outputs = {str(place): tensor for place, tensor in enumerate(detector(**inputs))}
    save_file(outputs, FOLDER / "detector.out.safetensors")


if __name__ == "__main__":
    main()
