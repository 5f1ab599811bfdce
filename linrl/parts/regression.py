"""Ridge regression of r + V(s') on the features, for every stage and representation.

    Λ = λI + Σ φφᵀ        w = Λ⁻¹ Σ φ (r + V(s'))        (Papini et al., Algorithm 1)

The past is held as sums, so an episode's cost does not grow.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from linrl.base.arrays import Floats
from linrl.base.errors import InputError
from linrl.base.settings import Number
from linrl.lanes import Arena, Lanes, Table, fma, in_lane, kernel, maximum, nested, sqrt, where
from linrl.lanes.reference import Reference
from linrl.parts import cholesky
from linrl.parts.algorithm import Problem, Trajectory
from linrl.parts.products import multiply_rows, multiply_tiles
from linrl.parts.regression_storage import PAIRS_AT_ONCE, new_storage
from linrl.parts.sampling import Sampler

Regularization = Annotated[Number, Field(ge=1e-12, le=1e12)]
CANCELLATION = 1e-13
"""A sum this small against its terms is 0."""


class Regression(NamedTuple):
    """The regression of each stage h on one representation. `new_regression` makes it.

    A pair is s·A + a, and may differ between seeds. A vector is a table [d] from `new_vectors`.
    """

    storage: Any
    candidate: int

    @kernel
    def of(self, j: int) -> "Regression":
        """The regression on representation `j`."""
        return Regression(self.storage, j)

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        """Add every step of an episode, for all representations."""
        states, actions, rewards = trajectory
        for h in range(len(states)):
            pair = states[h] * self.storage.counts.actions + actions[h]
            next_state = states[min(h + 1, len(states) - 1)]
            for j in range(len(self.storage.residuals)):
                self.of(j).add(h, pair, rewards[h], next_state, 1.0)

    @kernel
    def add(self, h: int, pair: Lanes, reward: Lanes, next_state: Lanes, weight: Lanes) -> None:
        """Add a step that counts `weight` times. The last stage ignores `next_state`."""
        storage, n = self.storage, self._entry(h)
        if self._is_one_hot(h):
            storage.counts.add(n, pair, reward, next_state, weight)
            storage.squared_norms[n][pair] = 1.0 / (storage.counts.visits[n][pair] + storage.regularization)
            return
        features, sums, vector = storage.features[n], storage.target_sums[n], storage.downdates[n]
        reward_sums = sums[len(sums) - 1]
        for i in range(len(vector)):
            vector[i] = features[pair, i]
            reward_sums[i] = fma(vector[i], weight * reward, reward_sums[i])
        if len(sums) > 1:
            for lane in range(vector.width):
                storage.seen[h, in_lane(next_state, lane)] = 1
                next_sums = sums[in_lane(next_state, lane)]
                for i in range(len(vector)):
                    next_sums[i, lane] += in_lane(weight, lane) * vector[i, lane]
        _scale(vector, sqrt(weight))
        _scale(vector, sqrt(cholesky.add_outer_product(storage.factors[n], vector)))
        storage.steps[n] += 1
        storage.behind[n] += 1

    @kernel
    def fit(self, h: int, next_values: Table) -> Lanes:
        """Solve for w, given V [S]. Returns the squared error on the targets, less their sum of squares."""
        storage, n = self.storage, self._entry(h)
        weights, sums = storage.weights[n], storage.target_sums[n]
        explained = 0.0
        if self._is_one_hot(h):
            reward_sums, squared_norms = storage.counts.reward_sums[n], storage.squared_norms[n]
            for pair in range(len(weights)):
                total = reward_sums[pair] + storage.counts.next_value_sum(n, pair, next_values)
                weights[pair] = total * squared_norms[pair]
                explained = fma(total, weights[pair], explained)
        else:
            states = len(sums) - 1
            _copy(sums[states], weights)
            for state in range(states):
                if storage.seen[h, state]:
                    row, value = sums[state], next_values[state]
                    for i in range(len(weights)):
                        weights[i] = fma(row[i], value, weights[i])
            explained = cholesky.solve(storage.factors[n], weights)
        for i in range(len(weights)):
            explained = fma(storage.regularization * weights[i], weights[i], explained)
        storage.residuals[self.candidate] = -explained
        return -explained

    @kernel
    def weights(self, h: int) -> Table:
        """The vector w of the last `fit`. Do not write to it."""
        return self.storage.weights[self._entry(h)]

    @kernel
    def estimate(self, h: int, pair: Lanes) -> Lanes:
        """φᵀw of one pair."""
        features, weights = self.storage.features[self._entry(h)], self.weights(h)
        total = weights[pair] if self._is_one_hot(h) else 0.0
        for i in range(features.shape[1]):
            total = fma(features[pair, i], weights[i], total)
        return total

    @kernel
    def norm(self, h: int, pair: Lanes) -> Lanes:
        """‖φ‖_{Λ⁻¹} of one pair. It costs d² operations; `predict` is quicker for all pairs."""
        return sqrt(self._squared_norm(h, pair))

    @kernel
    def predict(self, h: int, estimates: Table, norms: Table) -> None:
        """Write φᵀw and ‖φ‖_{Λ⁻¹} of every pair into two tables [S·A]."""
        self._catch_up(h)
        self._visit(h, 0, len(self.storage.features[0]), _Predictions(estimates, norms))

    @kernel
    def upper_bounds(self, h: int, radii: Table, rule: Any, q: Table) -> None:
        """Write `rule.combine(estimate, bonus, residual)` of every pair into `q` [S·A].

        For each representation j, estimate[j] = φᵀw, bonus[j] = radii[j]·‖φ‖_{Λ⁻¹}, and residual[j] is
        what its last `fit` returned.
        """
        estimates, bonuses, pairs = self.storage.estimates, self.storage.bonuses, len(q)
        for j in range(len(radii)):
            self.of(j)._catch_up(h)
        for first in range(0, pairs, PAIRS_AT_ONCE):
            stop = min(first + PAIRS_AT_ONCE, pairs)
            for j in range(len(radii)):
                self.of(j)._visit(h, first, stop, _Bounds(estimates, bonuses, radii[j], first, j))
            for row in range(stop - first):
                q[first + row] = rule.combine(estimates[row], bonuses[row], self.storage.residuals)

    @kernel
    def evaluate(self, h: int, vector: Table, q: Table) -> None:
        """Write φᵀ`vector` of every pair into `q` [S·A]."""
        features = self.storage.features[self._entry(h)]
        if self._is_one_hot(h):
            _copy(vector, q)
        else:
            multiply_rows(features, vector, vector, 0, len(features), _Products(q))

    @kernel
    def draw(self, h: int, scale: Lanes, sampler: Sampler, vector: Table) -> None:
        """Write a draw from N(w, scale²·Λ⁻¹) into `vector`."""
        weights = self.weights(h)
        for i in range(len(weights)):
            vector[i] = scale * sampler.normal(True)
        self.unwhiten(h, vector)
        for i in range(len(weights)):
            vector[i] += weights[i]

    @kernel
    def solve(self, h: int, vector: Table) -> Lanes:
        """Replace v by Λ⁻¹v. Returns ‖v‖²_{Λ⁻¹} of the given v."""
        if not self._is_one_hot(h):
            return cholesky.solve(self.storage.factors[self._entry(h)], vector)
        inverses, squared_norm = self.storage.squared_norms[self._entry(h)], 0.0
        for pair in range(len(vector)):
            solved = vector[pair] * inverses[pair]
            squared_norm = fma(vector[pair], solved, squared_norm)
            vector[pair] = solved
        return squared_norm

    @kernel
    def multiply(self, h: int, vector: Table) -> None:
        """Replace v by Λv. The gradient of the regression's loss at v is 2Λ(v − w)."""
        if not self._is_one_hot(h):
            cholesky.multiply(self.storage.factors[self._entry(h)], vector)
            return
        for pair in range(len(vector)):
            vector[pair] /= self.storage.squared_norms[self._entry(h)][pair]

    @kernel
    def unwhiten(self, h: int, vector: Table) -> None:
        """Replace x by R⁻¹x, where RᵀR = Λ. It maps the unit ball onto the ellipsoid ‖v‖_Λ ≤ 1."""
        storage, n = self.storage, self._entry(h)
        for i in range(len(vector)):
            vector[i] *= sqrt(
                storage.squared_norms[n][i] if self._is_one_hot(h) else storage.factors[n][i, i]
            )
        if not self._is_one_hot(h):
            cholesky.substitute_back(storage.factors[n], vector)

    @kernel
    def whitened_data(self, h: int, rows: Table, norms: Table) -> None:
        """For features given as arrays: write R⁻ᵀv into `rows`, and its length into `norms`.

        v is in turn φ of each pair, Σφ over the steps into each state (not at the last stage), and Σφr.
        """
        storage, n = self.storage, self._entry(h)
        features, sums, factor = storage.features[n], storage.target_sums[n], storage.factors[n]
        for index in range(len(rows)):
            row = rows[index]
            for i in range(len(factor)):
                row[i] = features[index, i] if index < len(features) else sums[index - len(features), i]
            norms[index] = sqrt(cholesky.substitute_forward(factor, row))
        for i in range(len(factor)):
            scale = 1.0 / sqrt(factor[i, i])
            for index in range(len(rows)):
                rows[index, i] *= scale

    @kernel
    def add_features(self, h: int, pair: Lanes, weight: Lanes, vector: Table) -> None:
        """Add `weight`·φ of one pair to `vector`."""
        features = self.storage.features[self._entry(h)]
        if self._is_one_hot(h):
            vector[pair] += weight
        for i in range(features.shape[1]):
            vector[i] = fma(weight, features[pair, i], vector[i])

    @kernel
    def pull_back(self, h: int, vector: Table, by_state: Table) -> None:
        """Write Σ φᵀ`vector`, over the steps into each state, into `by_state` [S]."""
        counts, n = self.storage.counts, self._entry(h)
        for state in range(len(by_state)):
            by_state[state] = 0.0
        for pair in range(len(counts.slots_used[n])):
            for slot in range(counts.slots_used[n][pair]):
                by_state[counts.next_states[n][slot, pair]] += (
                    counts.next_counts[n][slot, pair] * vector[pair]
                )
        sums = self.storage.target_sums[n]
        for state in range(0 if self._is_one_hot(h) else len(sums) - 1):
            total = size = 0.0
            for i in range(len(vector)):
                term = sums[state, i] * vector[i]
                total, size = total + term, size + abs(term)
            by_state[state] = where(abs(total) > CANCELLATION * size, total, 0.0)

    @kernel
    def expect(self, h: int, pair: Lanes, functions: Table, means: Table) -> Lanes:
        """Regress each row of `functions` [M, S] of the next state, and write its value at one pair into
        `means` [M]. Returns the pair's ‖φ‖²_{Λ⁻¹}.
        """
        storage, n = self.storage, self._entry(h)
        squared_norm = self._squared_norm(h, pair)
        if self._is_one_hot(h):
            for m in range(len(means)):
                means[m] = storage.counts.next_value_sum(n, pair, functions[m]) * squared_norm
            return squared_norm
        vector, sums = storage.scratch[n], storage.target_sums[n]
        cholesky.substitute_back(storage.factors[n], vector)
        for m in range(len(means)):
            means[m] = 0.0
        for state in range(len(sums) - 1):
            if storage.seen[h, state]:
                probability = 0.0
                for i in range(len(vector)):
                    probability = fma(sums[state, i], vector[i], probability)
                for m in range(len(means)):
                    means[m] = fma(probability, functions[m, state], means[m])
        return squared_norm

    def design_root(self, h: int) -> Floats:
        """In Python: R with RᵀR = Λ, [lanes, d, d], or for one-hot features its diagonal, [lanes, d]."""
        storage, n = self.storage, self._entry(h)
        if self._is_one_hot(h):
            return np.sqrt(storage.counts.visits[n].array.T + storage.regularization)
        return cholesky.root(storage.factors[n].array)

    @kernel
    def _entry(self, h: int) -> int:
        return h * len(self.storage.residuals) + self.candidate

    @kernel
    def _is_one_hot(self, h: int) -> bool:
        return self.storage.features[self._entry(h)].shape[1] == 0

    @kernel
    def _squared_norm(self, h: int, pair: Lanes) -> Lanes:
        """It leaves D⁻¹U⁻ᵀφ in the scratch vector."""
        storage, n = self.storage, self._entry(h)
        if self._is_one_hot(h):
            return storage.squared_norms[n][pair]
        vector = storage.scratch[n]
        for i in range(len(vector)):
            vector[i] = storage.features[n][pair, i]
        return cholesky.substitute_forward(storage.factors[n], vector)

    @kernel
    def _catch_up(self, h: int) -> None:
        """Leave in the downdate exactly what the norms lack. One `_visit` of every pair must follow."""
        storage, n = self.storage, self._entry(h)
        behind = storage.behind[n]
        storage.behind[n] = 0
        # Running updates gather rounding errors, so now and then the norms are computed afresh.
        if behind == 1 and (storage.steps[n] + 1) & (storage.refresh_period - 1):
            return
        if behind:
            for pair in range(len(storage.features[n])):
                storage.squared_norms[n][pair] = self._squared_norm(h, pair)
        _scale(storage.downdates[n], 0.0)

    @kernel
    def _visit(self, h: int, first: int, stop: int, sink: Any) -> None:
        """Call `sink.put(pair, φᵀw, ‖φ‖_{Λ⁻¹})` for pairs `first` to `stop`."""
        storage, n = self.storage, self._entry(h)
        weights, downdate = storage.weights[n], storage.downdates[n]
        norms = _Downdating(storage.squared_norms[n], sink)
        if self._is_one_hot(h):
            for pair in range(first, stop):
                norms.put(pair, weights[pair], 0.0)
        elif weights.width == 1 and len(storage.tiles[n]):
            multiply_tiles(storage.tiles[n], weights, downdate, first, stop, storage.tile_products, norms)
        else:
            multiply_rows(storage.features[n], weights, downdate, first, stop, norms)


class _Downdating(NamedTuple):
    """Takes a pair's φᵀw and φᵀu, applies the latter to its norm, and passes on φᵀw and the norm."""

    squared_norms: Table
    sink: Any

    @kernel
    def put(self, pair: int, estimate: Lanes, along_downdate: Lanes) -> None:
        squared_norm = fma(-along_downdate, along_downdate, self.squared_norms[pair])
        self.squared_norms[pair] = squared_norm
        self.sink.put(pair, estimate, sqrt(maximum(squared_norm, 0.0)))


class _Predictions(NamedTuple):
    estimates: Table
    norms: Table

    @kernel
    def put(self, pair: int, estimate: Lanes, norm: Lanes) -> None:
        self.estimates[pair], self.norms[pair] = estimate, norm


class _Bounds(NamedTuple):
    estimates: Table
    bonuses: Table
    radius: Lanes
    first: int
    j: int

    @kernel
    def put(self, pair: int, estimate: Lanes, norm: Lanes) -> None:
        self.estimates[pair - self.first, self.j] = estimate
        self.bonuses[pair - self.first, self.j] = self.radius * norm


class _Products(NamedTuple):
    products: Table

    @kernel
    def put(self, pair: int, product: Lanes, unused: Lanes) -> None:
        self.products[pair] = product


@kernel
def _scale(vector: Table, factor: Lanes) -> None:
    for i in range(len(vector)):
        vector[i] *= factor


@kernel
def _copy(source: Table, target: Table) -> None:
    for i in range(len(source)):
        target[i] = source[i]


def new_regression(
    problem: Problem, arena: Arena, regularization: float = 1.0, running_norms: bool = True
) -> Regression:
    """Empty regressions on all of the problem's representations. It returns the one on the first.

    Args:
        problem: What `Algorithm.agent` was given.
        arena: Likewise.
        regularization: λ.
        running_norms: False for an agent that skips `predict` or `upper_bounds` in some episodes, by a test
            on the whole block. A seed's rounding then still does not depend on its block.
    """
    if not problem.representations:
        raise InputError('a regression needs a representation, and this algorithm has takes = "none"')
    if not 1e-12 <= regularization <= 1e12:
        raise InputError(f"regularization is {regularization}; expected from 1e-12 to 1e12")
    return Regression(Reference(new_storage(problem, arena, regularization, running_norms)), 0)


def new_vectors(problem: Problem, arena: Arena, j: int = 0) -> Table:
    """Zero vectors as long as the features: `vectors[h]` is a table [d].

    Args:
        problem: What `Algorithm.agent` was given.
        arena: Likewise.
        j: Which representation's features.
    """
    return nested([arena.zeros(dim) for dim in problem.representations[j].dims])
