"""Picks a row's next token from its logits, by the same rules as vLLM. Imports PyTorch."""

from collections.abc import Sequence
from typing import Any

import torch

from deskcheck.sweep.models import Model


def next_token(
    logits: Any, model: Model, prompt: Sequence[int], written: Sequence[int], draw: float
) -> int:
    """`draw` is uniform in [0, 1) and from the sample's own generator, so batches do not matter."""
    logits = logits.to("cpu", torch.float32, copy=True)
    if model.repetition_penalty:
        seen, penalty = list({*prompt, *written}), model.repetition_penalty
        logits[seen] = torch.where(logits[seen] > 0, logits[seen] / penalty, logits[seen] * penalty)
    if model.presence_penalty and written:
        logits[list(set(written))] -= model.presence_penalty
    if not logits.max().isfinite():
        raise FloatingPointError("the model's logits are not finite; try another dtype")
    if not model.temperature:
        return int(logits.argmax())
    odds = torch.softmax(logits / model.temperature, 0)
    if model.min_p:
        odds[odds < model.min_p * odds.max()] = 0
    if model.top_k and model.top_k < len(odds):
        odds[odds < odds.topk(model.top_k).values[-1]] = 0
    if model.top_p and model.top_p < 1:
        total = odds.sum()
        # Tokens below this add up to less than the tail, so the long sort can skip them.
        ranked = odds[odds >= total * (1 - model.top_p) / len(odds)].sort(descending=True).values
        last = int(torch.searchsorted(ranked.cumsum(0), total * model.top_p))
        odds[odds < ranked[min(last, len(ranked) - 1)]] = 0
    running = odds.cumsum(0, dtype=torch.float64)
    return int(torch.searchsorted(running, running[-1] * draw, right=True))
