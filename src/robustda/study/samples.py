"""A block of replications: its samples, which all methods share, and the errors of rules."""

import hashlib
import math
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from robustda._types import Array, Codes
from robustda.study.design import Scenario
from robustda.study.distributions import draw, shares

_TRAINING, _TEST, _SHUFFLE, _MODEL = range(4)


def block_sizes(scenario: Scenario) -> list[int]:
    """How the replications are split into tasks. The number of workers has no say in it."""
    total = scenario.replications
    size = max(1, min(math.ceil(total / 8), 250, 8_000_000 // scenario.values))
    return [min(size, total - start) for start in range(0, total, size)]


class Block:
    """The samples of some replications, which depend on the scenario and `number` alone."""

    def __init__(self, scenario: Scenario, number: int) -> None:
        self.scenario = scenario
        self.size = block_sizes(scenario)[number]
        recipe = msgspec.json.encode(msgspec.structs.replace(scenario, population=""))
        self._entropy = [int.from_bytes(hashlib.sha256(recipe).digest()), number]

    @cached_property
    def groups(self) -> list[Array]:
        """The training rows of each label, of shape (replications, rows, columns)."""
        scenario, rng = self.scenario, self._stream(_TRAINING)
        groups = [
            draw(mixture, rng, (self.size, n, scenario.p))
            for mixture, n in zip(scenario.classes, scenario.sizes, strict=True)
        ]
        counts = [round(scenario.fraction * n) for n in scenario.sizes]
        if scenario.contamination == "labels":
            return _relabelled(groups, counts)
        for k, (rows, count) in enumerate(zip(groups, counts, strict=True)):
            mixture = scenario.classes[k]
            centre = shares(mixture) @ [np.broadcast_to(part.mean, scenario.p) for part in mixture]
            sign = -1 if scenario.direction == "opposite" and k % 2 else 1
            bad: tuple[Any, ...] = np.s_[:, :count]
            if scenario.contamination == "cells":
                places = rng.random(rows.shape).argsort(axis=1)[:, :count]
                bad = np.arange(self.size)[:, None, None], places, np.arange(scenario.p)
            rows[bad] = centre + sign * scenario.shift + scenario.scale * (rows[bad] - centre)
        return groups

    @cached_property
    def training(self) -> tuple[Array, Codes]:
        """X and y of each replication, shuffled, since some classifiers heed the rows' order."""
        labels = np.repeat(np.arange(len(self.groups)), [rows.shape[1] for rows in self.groups])
        order = self._stream(_SHUFFLE).random((self.size, len(labels))).argsort(axis=1)
        rows = np.concatenate(self.groups, axis=1)
        return rows[np.arange(self.size)[:, None], order], labels[order]

    @cached_property
    def test(self) -> Array:
        """Clean rows, of shape (replications, classes, n_test, columns)."""
        rng, shape = self._stream(_TEST), (self.size, self.scenario.n_test, self.scenario.p)
        return np.stack([draw(mixture, rng, shape) for mixture in self.scenario.classes], axis=1)

    @cached_property
    def seeds(self) -> list[int]:
        """A `random_state` for each replication."""
        return self._stream(_MODEL).integers(2**31, size=self.size).tolist()

    @property
    def is_exact(self) -> bool:
        """Whether a linear rule's errors are known without a test sample."""
        classes = self.scenario.classes
        return len(classes) == 2 and all(part.is_elliptical for c in classes for part in c)

    def exact_errors(self, coef: Array, intercept: Array) -> Array:
        """Each class's error under "the second class if ``x @ coef + intercept > 0``"."""
        first, second = (
            sum(
                share * part.share_above(coef, intercept)
                for share, part in zip(shares(mixture), mixture, strict=True)
            )
            for mixture in self.scenario.classes
        )
        return np.stack([first, 1 - second], axis=-1)

    def linear_errors(self, coef: Array, intercept: Array) -> Array:
        """Each class's error, given a linear score for each replication and class."""
        if self.is_exact:
            return self.exact_errors(coef[:, 1] - coef[:, 0], intercept[:, 1] - intercept[:, 0])
        scores = self.test @ coef.mT[:, None] + intercept[:, None, None]
        return class_errors(scores.argmax(axis=-1))

    def _stream(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self._entropy, purpose])


def class_errors(predicted: Codes) -> Array:
    """The share of wrong predictions in each class, from shape (..., classes, rows)."""
    return (predicted != np.arange(predicted.shape[-2])[:, None]).mean(axis=-1)


def _relabelled(groups: list[Array], counts: list[int]) -> list[Array]:
    """Deal the first rows of each class out to the other classes in turn."""
    classes = len(groups)
    parts = [[rows[:, count:]] for rows, count in zip(groups, counts, strict=True)]
    for k, (rows, count) in enumerate(zip(groups, counts, strict=True)):
        for step in range(1, classes):
            parts[(k + step) % classes].append(rows[:, step - 1 : count : classes - 1])
    return [np.concatenate(part, axis=1) for part in parts]
