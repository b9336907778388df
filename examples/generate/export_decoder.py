#!/usr/bin/env python3
"""Exports a transformers decoder for `generate`. The model's own code is not changed."""

import argparse
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.export import Dim

# Says, for a batch, a head, a query's position and a key's, whether the key is visible.
MaskRule = Callable[[int, int, Tensor, Tensor], Tensor]


class SlotAttention:
    """Writes each row's keys and values at its own positions, and attends to its own slot."""

    def __init__(self, cache: Tensor, positions: Tensor) -> None:
        self.cache, self.positions = cache, positions
        self.rows = torch.arange(cache.shape[0])[:, None]
        queries, keys = positions[:, None, :, None], torch.arange(cache.shape[4])
        self.mask_for = functools.cache(lambda is_visible: is_visible(0, 0, queries, keys))

    # The export keeps the lines only of functions with this name, and errors quote them.
    def forward(
        self,
        layer: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        rule: MaskRule,
        scaling: float | None = None,
        softcap: float | None = None,
        **_: Any,
    ) -> tuple[Tensor, None]:
        keys, values = self.cache[:, layer.layer_idx, 0], self.cache[:, layer.layer_idx, 1]
        keys[self.rows, :, self.positions] = key.transpose(1, 2)
        values[self.rows, :, self.positions] = value.transpose(1, 2)
        mask = self.mask_for(rule)
        if softcap is None:
            attended = torch.nn.functional.scaled_dot_product_attention(
                query, keys, values, mask, scale=scaling, enable_gqa=True
            )
        else:  # Gemma 2 bounds its scores, which that operator cannot do.
            grouped = query.unflatten(1, (keys.shape[1], -1))
            scores = torch.einsum("bhgqf,bhkf->bhgqk", grouped, keys) * scaling
            scores = ((scores / softcap).tanh() * softcap).masked_fill(~mask[:, None], -torch.inf)
            attended = torch.einsum("bhgqk,bhkf->bhgqf", scores.softmax(-1), values).flatten(1, 2)
        return attended.transpose(1, 2).contiguous(), None


transformers.AttentionInterface.register(
    "slots", lambda *arguments, slots, **options: slots.forward(*arguments, **options)
)
# The layers get the model's own rule, with any sliding window, in place of a mask.
transformers.AttentionMaskInterface.register("slots", lambda mask_function, **_: mask_function)


class SlotDecoder(torch.nn.Module):  # type: ignore[misc]
    """The caller owns the cache, so it chooses the sizes, and gives one slot or all as a view."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, positions: Tensor, cache: Tensor, logits: Tensor) -> None:
        output = self.model(
            tokens,
            # Unused, but without one the model looks for packed sequences.
            attention_mask=torch.ones(tokens.shape, dtype=torch.bool),
            position_ids=positions,
            use_cache=False,
            logits_to_keep=1,
            slots=SlotAttention(cache, positions),
        )
        # Not returned: a replay would have to copy them.
        logits.copy_(output.logits[:, 0])


def example_inputs(model: Any, rows: int = 2, length: int = 5) -> tuple[Tensor, ...]:
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    features = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    cache_sizes = (rows, config.num_hidden_layers, 2, heads, length + 2, features)
    return (
        torch.arange(1, rows * length + 1).view(rows, length),
        torch.arange(length).repeat(rows, 1),
        torch.zeros(cache_sizes, dtype=model.dtype),
        torch.zeros(rows, config.vocab_size, dtype=model.dtype),
    )


@contextlib.contextmanager
def in_float32(model: Any) -> Iterator[None]:
    dtypes = [(parameter, parameter.dtype) for parameter in model.parameters()]
    for parameter, _ in dtypes:
        parameter.data = parameter.data.float()
    yield
    for parameter, dtype in dtypes:
        parameter.data = parameter.data.to(dtype)


def switch_to_slots(model: Any) -> None:
    """A model with other state, or more to its attention, would export and then answer wrongly."""
    with in_float32(model):  # In 16 bits, rounding alone can move the logits by a quarter.
        tokens, positions, cache, logits = example_inputs(model)
        model.set_attn_implementation("eager")
        expected = model(tokens).logits[:, -1]
        model.set_attn_implementation("slots")
        for part in (slice(0, -1), slice(-1, None)):
            SlotDecoder(model)(tokens[:, part], positions[:, part], cache, logits)
    error = (logits - expected).norm() / expected.norm()
    if not error < 1e-3:
        raise ValueError(f"with a cache of slots, this model's logits are off by {error:.1%}")


def export(model: Any) -> Any:
    """Leaves the model with the attention of slots."""
    rows = length = Dim.DYNAMIC
    context = Dim("context", max=getattr(model.config, "max_position_embeddings", None))
    sizes = ({0: rows, 1: length}, {0: rows, 1: length}, {0: rows, 4: context}, {0: rows})
    with torch.no_grad():
        switch_to_slots(model.eval())
        return torch.export.export(SlotDecoder(model), example_inputs(model), dynamic_shapes=sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder, or a name on the Hugging Face hub")
    parser.add_argument("output", help="such as smollm.pt2")
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float16"], default="float32")
    options = parser.parse_args()
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=options.dtype)
    torch.export.save(export(model), options.output)


if __name__ == "__main__":
    main()
