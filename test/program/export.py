#!/usr/bin/env python3
"""Writes programs/, with PyTorch's answers in answers.safetensors. Needs torch and safetensors."""

import json
import re
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import save_file
from torch import nn
from torch._higher_order_ops import while_loop
from torch.distributed._functional_collectives import all_gather_tensor
from torch.export import Dim
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils._pytree import tree_leaves

FOLDER = Path(__file__).parent / "programs"
ANY = {0: Dim.DYNAMIC}
answers = {}


def save(name, module, arguments, dynamic=None, decomposed=False):
    """Saves the program with no folder of this machine in it, and without its pickle."""
    program = torch.export.export(module.eval(), arguments, dynamic_shapes=dynamic)
    if decomposed:
        program = program.run_decompositions()
    with tempfile.NamedTemporaryFile(suffix=".pt2") as whole:
        torch.export.save(program, whole.name)
        with (
            zipfile.ZipFile(whole.name) as old,
            zipfile.ZipFile(FOLDER / f"{name}.pt2", "w") as new,
        ):
            for member in old.namelist():
                data = old.read(member)
                inside = member.partition("/")[2]
                if inside.startswith(("data/sample_inputs", ".data")):
                    continue
                is_json = inside.endswith(".json")
                if is_json:
                    data = re.sub(rb'File \\"[^"]*-packages/', rb'File \\"', data)
                    data = data.replace(f"{Path(__file__).resolve().parent}/".encode(), b"")
                    data = json.dumps(json.loads(data), separators=(",", ":"))
                method = zipfile.ZIP_DEFLATED if is_json else zipfile.ZIP_STORED
                new.writestr(zipfile.ZipInfo(f"{name}/{inside}"), data, method)


def record(name, make, calls, dynamic=None):
    """Saves it plain and decomposed, and what the module answers to `calls` in order."""
    for suffix in ("", "+core"):
        torch.manual_seed(0)
        save(name + suffix, make(), tuple(t.clone() for t in calls[0]), dynamic, bool(suffix))
    torch.manual_seed(0)
    module = make().eval()
    for number, call in enumerate(calls):
        for position, tensor in enumerate(call):
            answers[f"{name}/{number}/in/{position}"] = tensor.clone()
        for position, result in enumerate(tree_leaves(module(*call))):
            answers[f"{name}/{number}/out/{position}"] = torch.as_tensor(result).detach().clone()


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embeddings = nn.ModuleDict({"words": nn.Embedding(50, 16)})
        self.mix = nn.Linear(16, 48)
        self.norm = nn.LayerNorm(16)
        self.head = nn.Linear(16, 50, bias=False)
        self.head.weight = self.embeddings.words.weight
        self.register_buffer("rates", torch.linspace(0.1, 3, 16), persistent=False)

    def forward(self, input_ids, attention_mask):
        words = self.embeddings.words(input_ids)
        x = words + (torch.arange(input_ids.shape[1]).unsqueeze(1) * 500 * self.rates).sin()
        q, k, v = self.mix(x).view(x.shape[0], -1, 3, 2, 8).permute(2, 0, 3, 1, 4)
        hidden = (1.0 - attention_mask[:, None, None, :]) * torch.finfo(torch.float32).min
        attended = nn.functional.scaled_dot_product_attention(q, k, v, hidden)
        x = self.norm(x + attended.transpose(1, 2).flatten(2))
        return {"hidden": x, "logits": self.head(x)}


class Controls(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.register_buffer("calls", torch.tensor([10.0]))

    def forward(self, x):
        with torch.no_grad():
            self.calls.add_(1)
            y = x * self.calls
        with torch.autocast("cpu", dtype=torch.bfloat16):
            rough = self.linear(y).relu()
        y = torch.cond(x.sum() > 0, lambda t: t.cos(), lambda t: 2 - t, (y,))
        _, y = while_loop(lambda i, _: i < 3, lambda i, t: (i + 1, t * 2 + x), (torch.tensor(0), y))
        positive = x[x > 0]
        return rough, y, positive, positive.shape[0] // 2, self.calls


class Strided(nn.Module):
    def forward(self, x):
        return x.view(-1), (x * 2).as_strided((2, 2), (1, 4)), x.as_strided((3,), (2,), 1)


class Spellings(nn.Module):
    def forward(self, x):
        return x.multiply(2).clip(0, 1).swapdims(0, 1), torch.tensor([x.shape[0], x.shape[1]])


class Cache(nn.Module):
    """Counts calls before its lookup, and writes in every way after it."""

    def __init__(self, writes=True, aliased=False):
        super().__init__()
        self.writes = writes
        self.words = nn.Embedding.from_pretrained(torch.arange(10.0).unsqueeze(1))
        self.register_buffer("begun", torch.zeros(1))
        self.register_buffer("steps", torch.zeros(1, dtype=torch.int64))
        self.register_buffer("last", torch.full((1,), -1.0))
        self.register_buffer("rows", torch.zeros(4, 1), persistent=False)
        self.held = [self.rows] if aliased else None  # As transformers holds its static cache.

    def forward(self, token):
        rows = self.held[0] if self.held else self.rows
        if not self.writes:
            return rows * torch.tensor([100.0]) + token
        self.begun += torch.tensor([1.0])
        word = self.words(token)
        rows.index_copy_(0, self.steps, word)
        self.steps += 1
        self.last.copy_(token)
        return self.steps * 1


class Pieces(nn.Module):
    def forward(self, x, lengths):
        return [piece.sum() for piece in x.split(lengths.tolist())]


class Limits(nn.Module):
    def forward(self, sized, count, scale, unused):
        odd, plain = sized["odd"], sized["plain"]
        sign = 1 if sized["Free"].shape[0] % 7 != 3 else -1
        return [odd.sum() * scale * sign, {"repeated": plain.repeat(count)}], count + 1, None


@torch.library.custom_op("sconce_test::bump", mutates_args=["x"])
def bump(x: torch.Tensor, by: float) -> None:
    x.add_(by)


class Custom(nn.Module):
    def forward(self, x):
        bump(x[1:], 0.5)
        return x * 2


class Rewrites(nn.Module):
    """Writes through what is a view only in the example's layout."""

    def forward(self, x):
        y = (x * 2).contiguous()
        y.reshape(-1).add_(1)
        x.contiguous().view(-1)[1:].mul_(3)
        return y, (x - 1).relu_().view(-1), x * 1


class Shift(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.rand(3, 3))
        self.register_buffer("current", torch.rand(3))
        self.register_buffer("previous", torch.rand(3))
        self.register_buffer("gapped", torch.rand(4, 8)[1:, 2:5])

    def forward(self, x):
        self.previous.copy_(self.current)
        self.current.copy_(x)
        bump(self.gapped[1], 1.0)
        y = torch.einsum("i,oi->o", x, self.weight)
        y += self.previous
        return y, self.previous, self.gapped * 1


class Casts(nn.Module):
    """Passes through values that a half cannot hold, and writes to what casts give."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.rand(4), requires_grad=False)
        self.register_buffer("total", torch.zeros(4))

    def forward(self, x):
        self.total.float().add_(x)
        large = x * 1000
        return (
            self.total * 1,
            self.weight.half().mul_(2).float() + x,
            large / large.float().pow(2).sum() * 1000,
            large / 1e9 * 1e6,
            x.masked_fill(x > 0.6, 1 - 2**32).softmax(0),
            (x * 1).masked_fill_(x > 0.6, -1e5).softmax(0),
            x.clamp(-1e6, 1e6),
            torch.ones_like(x).half().view(torch.int16),
            large.float().pow(2).sum(),
        )


class Window(nn.Module):
    def __init__(self, has_tail):
        super().__init__()
        self.has_tail = has_tail
        self.register_buffer("whole", torch.zeros(3))
        if has_tail:
            self.register_buffer("tail", self.whole[1:])

    def forward(self, x):
        return self.tail * x if self.has_tail else self.whole.add_(x)


class Stateless(nn.Module):
    def forward(self, table, token, steps):
        row = nn.functional.embedding(token, table)
        steps += 1
        return table + 1, row


class Keys(nn.Module):
    def forward(self, d, flag, d_a):
        ordered = d["a"].shape[0] > d_a.shape[0] and d[-1].shape[0] != 6
        return d["a"].sum() + d[-1].sum() + d_a.sum() if ordered and flag == "sum" else d_a


class Sundries(nn.Module):
    """Calls that a plain export keeps as they were written."""

    def forward(self, x):
        row, tall = x[0], x.ravel().view(-1, 2).clone()
        tall.ravel().add_(1)
        return (
            *torch.atleast_3d(x[0, 0], row, x),
            *x.hsplit(2),
            *x.vsplit([1]),
            torch.dstack([x.fliplr(), x.flipud()]).dsplit(2)[1],
            torch.column_stack([row, x.t()]),
            torch.block_diag(x, row, x[0, 0]),
            torch.cartesian_prod(row, x[:, 0]),
            x.rot90(-1),
            tall.fill_diagonal_(7, wrap=True),
            x.inner(x).trace(),
            x.kron(row),
            torch.linalg.vecdot(x, row),
            (x * 100).logcumsumexp(1),
            x.log().nanmean(0).isposinf(),
            x.deg2rad().sinc().rad2deg(),
            torch.rrelu(x) * torch.hann_window(4) + torch.hamming_window(4, False),
        )


class Layers(nn.Module):
    """What the optimiser fuses, in the spellings of model code."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4)
        self.norm.running_mean.normal_()
        self.norm.running_var.uniform_(0.5, 2)
        self.gain = nn.Parameter(torch.randn(8))
        self.query, self.key = nn.Linear(8, 8), nn.Linear(8, 8, bias=False)
        self.value, self.out = nn.Linear(8, 8), nn.Linear(8, 8)

    def forward(self, image):
        x = self.norm(self.conv(image))
        x += image
        x = x.relu_()
        h = self.gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))
        scores = self.query(h) @ self.key(h).transpose(-1, -2) / 8**0.5
        y = self.out((scores + torch.full((5, 5), -torch.inf).triu(1)).softmax(-1) @ self.value(h))
        return x, 0.5 * y * (1 + torch.erf(y / 2**0.5))


class LayersEditor(Layers):
    def forward(self, factor):
        with torch.no_grad():
            self.key.weight.mul_(factor)
        return self.value.weight.as_strided((2,), (1,), 3) + 0


class Squeezes(nn.Module):
    """With one row, each sum broadcasts as it does not in the export."""

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x):
        column = x.squeeze(0).unsqueeze(1).sum(1, keepdim=True).squeeze(-2)
        return self.linear(x) + column, self.linear(x[:2]) + torch.ones(2, 3)


class Rounded(nn.Module):
    """A weight of each kind that quantising takes, and one that it must leave."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(12, 32)
        self.query, self.key = nn.Linear(32, 8), nn.Linear(32, 16, bias=False)
        self.widen = nn.Linear(24, 32)
        self.turned = nn.Parameter(torch.randn(32, 32) / 6)
        self.gate = nn.Linear(32, 1)
        self.head = nn.Linear(32, 12, bias=False)
        self.head.weight = self.words.weight

    def forward(self, ids):
        x = self.words(ids)
        x = x + self.widen(torch.cat([self.query(x), self.key(x)], -1))
        x = nn.functional.silu(x @ self.turned)
        return self.head(x * (self.gate(x) + self.gate.weight))


class RoundedEditor(nn.Module):
    def __init__(self):
        super().__init__()
        self.query = nn.Linear(32, 8)

    def forward(self, factor):
        with torch.no_grad():
            self.query.weight.mul_(factor)
        return self.query.bias + 0


class Split(nn.Module):
    """A decoder's block, of which a rank has one head, half of the MLP and half of the words."""

    def __init__(self, rank=None):
        super().__init__()
        self.is_split = rank is not None
        torch.manual_seed(2)
        self.words = nn.Embedding(10, 8)
        for name, dim in {"q": 1, "k": 1, "v": 1, "o": 0, "up": 1, "down": 0, "head": 1}.items():
            weight = torch.randn(8, 8) / 3
            part = weight.chunk(2, dim)[rank].clone() if self.is_split else weight
            self.register_parameter(name, nn.Parameter(part))

    def summed(self, part):
        if self.is_split:
            torch.distributed.all_reduce(part)
        return part

    def forward(self, ids):
        x = self.words(ids)
        heads = [(x @ w).unflatten(1, (-1, 4)).transpose(0, 1) for w in (self.q, self.k, self.v)]
        mixed = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.summed(mixed.transpose(0, 1).flatten(1) @ self.o)
        logits = (x + self.summed(nn.functional.silu(x @ self.up) @ self.down)) @ self.head
        return (
            all_gather_tensor(logits, 1, torch.distributed.group.WORLD) if self.is_split else logits
        )


def save_split():
    ids = (torch.arange(5),)
    save("unsplit", Split(), ids)
    torch.distributed.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
    for rank in range(2):
        save(f"split-{rank}", Split(rank), ids, decomposed=rank == 1)


torch.library.define(
    "sconce_test::weigh", "(Tensor[][] groups, str[] names, (int, int) line) -> Tensor"
)


@torch.library.impl("sconce_test::weigh", "CompositeExplicitAutograd")
def weigh(groups, names, line):
    named = zip(groups, names, strict=False)
    return groups[0][0] * line[0] + line[1] + sum(sum(group) * len(name) for group, name in named)


class Nested(nn.Module):
    """Some of its values are read only inside a list of lists."""

    def forward(self, x):
        shared = x.sin()
        groups = [[shared + 1], [shared, x.cos().exp()]]
        call = torch.ops.sconce_test.weigh
        return call(groups, ["a", "bcd"], (2, 3)), call([[x]], [], (1, -1))


def main():
    torch.manual_seed(1)
    batch = {0: Dim("batch"), 1: Dim("length", max=12)}
    sizes = [(3, 7), (1, 1), (2, 12)]
    tokens = [(torch.randint(50, s), (torch.rand(s) < 0.7).long()) for s in sizes]
    record("encoder", Encoder, tokens, (batch, batch))
    rows = [(torch.rand(3, 4) - 0.2,), (-torch.rand(5, 4),), (torch.rand(2, 4),)]
    record("controls", Controls, rows, (ANY,))
    record("strided", Strided, [(torch.rand(3, 4),)])
    record("spellings", Spellings, rows[:2], (ANY,))
    record("cache", Cache, [(torch.tensor([token]),) for token in (3, 5, 7)])
    record("custom", Custom, [(torch.rand(3),)])
    record("rewrites", Rewrites, [(torch.rand(3, 4),)])
    record("shift", Shift, [(torch.rand(3),) for _ in range(3)])
    record("casts", Casts, [(torch.tensor([0.25, 0.5, 0.75, n]),) for n in (1.0, 2.0)])
    record("sundries", Sundries, [(torch.linspace(-2, 3, 12).view(3, 4),)])
    record("layers", Layers, [(torch.randn(n, 4, 5, 8),) for n in (2, 1, 3)], (ANY,))
    record("squeezes", Squeezes, [(torch.randn(n, 3),) for n in (2, 1)], (ANY,))
    record(
        "rounded",
        Rounded,
        [(torch.arange(n).remainder(12).view(2, -1),) for n in (6, 80)],
        ({1: Dim.DYNAMIC},),
    )
    save("rounded-editor", RoundedEditor(), (torch.ones(1),))
    save("layers-editor", LayersEditor(), (torch.ones(1),))
    save("window-writer", Window(False), (torch.ones(1),))
    save("window-reader", Window(True), (torch.ones(1),))
    save("stateless", Stateless(), (torch.ones(4, 2), torch.tensor([0]), torch.zeros(1)))
    keyed = ({"a": torch.ones(5), -1: torch.ones(7)}, "sum", torch.ones(4))
    save("keys", Keys(), keyed, ({"a": ANY, -1: ANY}, None, ANY))
    save("longer", nn.ReLU(), (torch.ones(8),), ({0: Dim("extra", min=1, max=8) + 3},))
    save("cache-writer", Cache(aliased=True), (torch.tensor([0]),))
    save("cache-reader", Cache(writes=False, aliased=True), (torch.tensor([0]),))
    save("pieces", Pieces(), (torch.ones(5), torch.tensor([2, 3])))
    half = Dim("half", min=3, max=20)
    sized = {"odd": torch.ones(9), "plain": torch.ones(4), "Free": torch.ones(5, 2)}
    dynamic = ({"odd": {0: 2 * half + 1}, "plain": {0: half}, "Free": ANY}, Dim.DYNAMIC, None, None)
    save("limits", Limits(), (sized, 3, 2.5, None), dynamic)
    with (
        mock.patch("zipfile.ZIP64_LIMIT", 0),
        zipfile.ZipFile(FOLDER / "strided.pt2") as narrow,
        zipfile.ZipFile(FOLDER / "strided-zip64.pt2", "w") as wide,
    ):
        for member in narrow.namelist():
            wide.writestr(zipfile.ZipInfo(member), narrow.read(member))
    save_split()
    save("nested", Nested(), (torch.ones(4),), (ANY,))  # PyTorch cannot decompose it.
    save_file(
        {name: tensor.contiguous() for name, tensor in answers.items()},
        FOLDER / "answers.safetensors",
    )


if __name__ == "__main__":
    main()
