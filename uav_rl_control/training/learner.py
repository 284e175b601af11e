"""Many Q-networks learning side by side (Eq. 12, 13), as one batched network with a replay buffer for each.

Networks this small are all call overhead. So the gradients are written out, every buffer is made once, the targets
of a whole block of updates come from one pass, and on CUDA that block is one recorded graph.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor

from uav_rl_control.formation.q_network import head_slices
from uav_rl_control.geometry.arrays import Array, Indices

Layers = list[tuple[Tensor, Tensor]]
_OWN_SHARE = 0.2
_ADAM = {"beta1": 0.9, "beta2": 0.999, "weight_decay": 0.0, "eps": 1e-8, "amsgrad": False, "maximize": False}


class Recipe(NamedTuple):
    inputs: int
    width: int
    heads: Sequence[int]
    replay: int
    batch: int
    block: int  # updates in one call of learn
    discount: float
    error_limit: float
    action_gap: float
    duelling: bool


def _basis(heads: Sequence[int], duelling: bool) -> Array:
    """A row for each output that is learned: how much it adds to the value of each choice.

    Good choices differ by a hundredth of the state's value. So one output takes that value, and for each head others
    take the slope and the curve across its choices, which every sample then teaches. The rows fold into the last layer.
    """
    if not duelling:
        return np.eye(sum(heads))
    parts = []
    for size in heads:
        across = np.linspace(-1, 1, size)
        rows = np.vstack([across, across**2, _OWN_SHARE * np.eye(size)])
        parts.append(rows - rows.mean(axis=1, keepdims=True))
    return np.vstack([np.full(sum(heads), 1 / len(heads)), block_diag(*parts)])


def _forward(layers: Layers, signal: Tensor) -> Tensor:
    for weight, bias in layers[:-1]:
        signal = torch.baddbmm(bias, signal, weight).relu_()
    return torch.baddbmm(layers[-1][1], signal, layers[-1][0])


class Learner:
    """The first axis of every array is the seed."""

    def __init__(self, recipe: Recipe, rngs: Sequence[np.random.Generator], device: str) -> None:
        def zeros(*shape: int) -> Tensor:
            return torch.zeros(shape, device=device)

        self._recipe, seeds, inputs = recipe, len(rngs), recipe.inputs
        self._heads = head_slices(recipe.heads)
        self._basis = torch.tensor(_basis(recipe.heads, recipe.duelling), dtype=torch.float32, device=device)
        sizes = inputs, recipe.width, recipe.width, len(self._basis)
        self._shapes = [(seeds, rows, after) for before, after in pairwise(sizes) for rows in (before, 1)]
        total = sum(int(np.prod(shape)) for shape in self._shapes)
        # A row of the replay is a state, its successor, the reward, and the output that was chosen in each head.
        columns = 2 * inputs + 1 + len(recipe.heads)
        self.tensors = {name: zeros(total) for name in ("weights", "target", "mean", "variance")}
        self.tensors |= {"replay": zeros(seeds, recipe.replay, columns), "count": zeros(recipe.block)}
        self.tensors["count"] -= torch.arange(recipe.block - 1, -1, -1, device=device)
        self.added = 0
        self._gradient, self._rate = zeros(total), zeros()
        self._layers, self._target, self._gradients = (
            self._split(flat) for flat in (self.tensors["weights"], self.tensors["target"], self._gradient)
        )
        for layer in self._layers:
            bound = layer[0].shape[1] ** -0.5
            for part in layer:
                part.copy_(torch.from_numpy(np.array([rng.uniform(-bound, bound, part.shape[1:]) for rng in rngs])))
        self.copy_to_target()

        drawn = recipe.block * recipe.batch
        self._picks = torch.zeros(seeds * drawn, dtype=torch.int64, device=device)
        self._rows, self._chosen, self._wanted = (zeros(seeds, drawn, size) for size in (columns, sizes[-1], 1))
        states = torch.split(self._rows[..., :inputs], recipe.batch, 1)
        self._batches = [
            (state, state.mT, chosen, wanted, [count])
            for state, chosen, wanted, count in zip(
                states,
                torch.split(self._chosen, recipe.batch, 1),
                torch.split(self._wanted, recipe.batch, 1),
                self.tensors["count"],
                strict=True,
            )
        ]
        self._scratch = [zeros(seeds, recipe.batch, size) for size in (*sizes[1:], *sizes[1:3], 1)]
        self._graph: torch.cuda.CUDAGraph | None = None

    def _split(self, flat: Tensor) -> Layers:
        parts = torch.split(flat, [int(np.prod(shape)) for shape in self._shapes])
        shaped = [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return list(zip(shaped[::2], shaped[1::2], strict=True))

    def _folded(self, layers: Layers) -> Layers:
        weight, bias = layers[-1]
        return [*layers[:-1], (weight @ self._basis, bias @ self._basis)]

    def layers(self, seed: int) -> list[tuple[Array, Array]]:
        folded = self._folded(self._layers)
        return [(weight[seed].double().cpu().numpy(), bias[seed, 0].double().cpu().numpy()) for weight, bias in folded]

    def copy_to_target(self) -> None:
        self.tensors["target"].copy_(self.tensors["weights"])

    @torch.inference_mode()
    def outputs(self, states: Array) -> Array:
        return _forward(self._folded(self._layers), torch.from_numpy(states).to(self._rate)).cpu().numpy()

    @torch.inference_mode()
    def remember(self, states: Array, actions: Indices, rewards: Array, successors: Array) -> None:
        choices = np.unravel_index(actions, self._recipe.heads)
        last = np.stack(
            [rewards, *(choice + head.start for choice, head in zip(choices, self._heads, strict=True))], -1
        )
        rows = torch.from_numpy(np.concatenate([states, successors, last], axis=-1, dtype="f4"))
        places = torch.from_numpy((self.added + np.arange(rows.shape[1])) % self._recipe.replay)
        self.tensors["replay"].index_copy_(1, places.to(self._rate.device), rows.to(self._rate))
        self.added += rows.shape[1]

    @torch.inference_mode()
    def learn(self, rngs: Sequence[np.random.Generator], learning_rate: float) -> None:
        recipe = self._recipe
        held, drawn = min(self.added, recipe.replay), recipe.block * recipe.batch
        picks = [seed * recipe.replay + rng.integers(held, size=drawn) for seed, rng in enumerate(rngs)]
        self._picks.copy_(torch.from_numpy(np.concatenate(picks)))
        self._rate.fill_(learning_rate)
        if self._graph:
            self._graph.replay()
            return
        self._block()
        if self._rate.is_cuda:  # recording runs nothing, and needs the libraries to have run once
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._block()

    def _best(self, outputs: Tensor) -> Tensor:
        best = outputs[..., self._heads[0]].amax(2, True)
        for head in self._heads[1:]:
            best += outputs[..., head].amax(2, True)
        return best

    def _block(self) -> None:
        recipe, rows = self._recipe, self._rows
        torch.index_select(self.tensors["replay"].flatten(0, 1), 0, self._picks, out=rows.flatten(0, 1))
        states, successors, rewards, choices = torch.split(rows, [recipe.inputs, recipe.inputs, 1, len(self._heads)], 2)
        target, chosen = self._folded(self._target), rows.new_zeros(*rows.shape[:2], sum(recipe.heads))
        torch.matmul(chosen.scatter_(2, choices.long(), 1.0), self._basis.mT, out=self._chosen)
        # An episode's end is a truncation, so every transition bootstraps.
        torch.add(rewards, self._best(_forward(target, successors)), alpha=recipe.discount, out=self._wanted)
        if recipe.action_gap:
            before = _forward(target, states)
            self._wanted.add_((before * chosen).sum(2, True) - self._best(before), alpha=recipe.action_gap)
        self.tensors["count"] += recipe.block
        self._descend()

    def _descend(self) -> None:
        """Adam on the squared error, which beyond error_limit grows only linearly."""
        (w1, b1), (w2, b2), (w3, b3) = self._layers
        (dw1, db1), (dw2, db2), (dw3, db3) = self._gradients
        h1, h2, out, dh1, dh2, error = self._scratch
        h1_t, h2_t, w2_t, w3_t, limit = h1.mT, h2.mT, w2.mT, w3.mT, self._recipe.error_limit
        adam = [self.tensors["weights"]], [self._gradient], [self.tensors["mean"]], [self.tensors["variance"]]
        for state, state_t, chosen, wanted, count in self._batches:
            torch.baddbmm(b1, state, w1, out=h1).relu_()
            torch.baddbmm(b2, h1, w2, out=h2).relu_()
            torch.baddbmm(b3, h2, w3, out=out).mul_(chosen)
            torch.sum(out, 2, True, out=error).sub_(wanted).clamp_(-limit, limit)
            torch.mul(chosen, error, out=out)
            torch.bmm(h2_t, out, out=dw3)
            torch.sum(out, 1, True, out=db3)
            torch.bmm(out, w3_t, out=dh2).mul_(h2.sign_())
            torch.bmm(h1_t, dh2, out=dw2)
            torch.sum(dh2, 1, True, out=db2)
            torch.bmm(dh2, w2_t, out=dh1).mul_(h1.sign_())
            torch.bmm(state_t, dh1, out=dw1)
            torch.sum(dh1, 1, True, out=db1)
            torch._fused_adam_(*adam, [], count, lr=self._rate, **_ADAM)  # type: ignore[call-overload]
