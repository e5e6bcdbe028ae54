"""A Gaussian process of a score: each setting's effect, their interactions in pairs, and the disturbances.

Few settings matter to one code. So each has a variance of its own, which the runs move up or down, and two settings are
expected to interact as far as both matter.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from .disturbances import DISTURBED, DISTURBED_BY, Floats, Occasion, disturbances
from .records import Factor, Run
from .scores import Score, has_score

# One candidate in each row.
Candidates = NDArray[np.int64]

# The sizes that a setting's effect may have, and how likely each is: mostly nothing, often a few percent, rarely more.
_SIZES = np.geomspace(0.001, 2, 18)
_IDLE, _USUAL_SIZE = 0.45, 0.03
_SIZE_CHANCES = 1 / ((_SIZES / _USUAL_SIZE) ** -1.5 + (_SIZES / _USUAL_SIZE) ** 2.5)
_SIZE_CHANCES = (1 - _IDLE) * _SIZE_CHANCES / _SIZE_CHANCES.sum() + _IDLE * (_SIZES[0] == _SIZES)
# For noise, boots, drift, nodes and interactions: the usual variance, how many runs that guess is worth, and the most.
_USUAL = np.array([0.016, 0.006, 0.012, 0.03, 0.25]) ** 2
_WORTH = np.array([1, 3, 3, 1, 4])
_MOST = np.array([1, 0.05, 0.1, 1, 0.7]) ** 2
# A setting whose effect is well below this hardly interacts.
_SLIGHT = 0.02
_ROUNDS = 8


@cache
def _basis(factor: Factor) -> Floats:
    """A row of features for each level. Levels that are neighbours in value get similar ones."""
    likeness = np.eye(factor.levels)
    if factor.values is not None:
        ranks = np.argsort(np.argsort(factor.values))
        likeness = 0.15 * likeness + 1.2 * np.exp(-(np.subtract.outer(ranks, ranks) ** 2) / factor.levels / 1.5)
    centre = np.eye(factor.levels) - 1 / factor.levels
    variances, directions = linalg.eigh(centre @ likeness @ centre)
    return np.asarray(directions[:, 1:] * np.sqrt(variances[1:]))


def _inverse(covariance: Floats) -> Floats:
    factored = linalg.cho_factor(covariance, check_finite=False)
    return np.asarray(linalg.cho_solve(factored, np.eye(len(covariance)), check_finite=False))


class Model:
    """At least one of the runs must have the score."""

    def __init__(self, factors: Sequence[Factor], runs: Sequence[Run], score: Score) -> None:
        scored = [(time, run) for time, run in enumerate(runs) if has_score(run, score)]
        self.occasions = [Occasion(run.node, run.boot, time) for time, run in scored]
        self.tried = np.array([run.candidate for _time, run in scored])
        self.scores = np.array([score(run) for _time, run in scored])
        self.scores -= np.median(self.scores)
        self._owner = np.repeat(np.arange(len(factors)), [factor.levels - 1 for factor in factors])
        self._table = np.zeros((max(factor.levels for factor in factors), len(self._owner)))
        for number, factor in enumerate(factors):
            self._table[: factor.levels, self._owner == number] = _basis(factor)
        self._effects = np.full(len(self._owner), _USUAL_SIZE**2 / 2)
        self._variances = _USUAL.copy()
        self._outliers = np.zeros(len(scored))
        self._fit()
        self._precision = _inverse(self.covariance(self.tried, self.tried) + self.disturbance(self.occasions))
        self._weights = self._precision @ self.scores

    @property
    def noise(self) -> float:
        return float(np.sqrt(self._variances[0]))

    @property
    def other_covariance(self) -> Floats:
        """The runs' covariance without noise, boots and drift."""
        nodes = self._variances[3] * disturbances(self.occasions).node
        return np.asarray(self.covariance(self.tried, self.tried) + nodes + np.diag(self._outliers) + 1)

    def _features(self, candidates: Candidates) -> Floats:
        return np.asarray(self._table[candidates[:, self._owner], np.arange(len(self._owner))])

    def _heredity(self) -> Floats:
        """Each feature's weight in interactions: the size of its effect, and less still if that is slight."""
        return np.asarray(self._effects / np.sqrt(self._effects + _SLIGHT**2))

    def _kernels(self, left: Floats, right: Floats) -> tuple[Floats, Floats]:
        return (left * self._effects) @ right.T, ((left * self._heredity()) @ right.T) ** 2

    def covariance(self, left: Candidates, right: Candidates) -> Floats:
        """Of the candidates' true scores, before any run."""
        alone, in_pairs = self._kernels(self._features(left), self._features(right))
        return np.asarray(alone + self._variances[4] * in_pairs)

    def variance(self, candidates: Candidates) -> Floats:
        squares = self._features(candidates) ** 2
        return np.asarray(squares @ self._effects + self._variances[4] * (squares @ self._heredity()) ** 2)

    def disturbance(self, occasions: Sequence[Occasion]) -> Floats:
        """The occasions begin with the model's own. The 1 leaves the level of all scores open."""
        outliers = np.pad(self._outliers, (0, len(occasions) - len(self._outliers)))
        return np.asarray(np.tensordot(self._variances[:4], disturbances(occasions), 1) + np.diag(outliers) + 1)

    def _links(self, candidates: Candidates, base: Candidates) -> Floats:
        """The covariance of each candidate's gain with each run."""
        return self.covariance(candidates, self.tried) - self.covariance(base, self.tried)

    def gains(self, candidates: Candidates, base: Candidates) -> tuple[Floats, Floats]:
        """How much more each candidate scores than the one in `base`, and the standard error of that."""
        links = self._links(candidates, base)
        before = self.variance(candidates) + self.variance(base) - 2 * self.covariance(candidates, base)[:, 0]
        after = before - ((links @ self._precision) * links).sum(axis=1)
        return links @ self._weights, np.sqrt(np.maximum(after, 1e-12))

    def sway(self, candidates: Candidates, base: Candidates) -> Floats:
        """How much each of those gains would change without one run, in a column for each run."""
        links = self._links(candidates, base)
        return np.asarray(np.abs(links @ self._precision * self._weights / np.diag(self._precision)))

    def _fit(self) -> None:
        features = self._features(self.tried)
        parts = np.array([*disturbances(self.occasions), np.zeros((len(features), len(features)))])
        flat = parts.reshape(len(parts), -1)
        for done in range(_ROUNDS):
            alone, parts[4] = self._kernels(features, features)
            precision = _inverse(alone + (self._variances @ flat).reshape(alone.shape) + np.diag(self._outliers) + 1)
            weights = precision @ self.scores
            self._update_effects(((precision @ features) * features).sum(axis=0), weights @ features)
            # The settings get the first chance to explain a large difference.
            if done >= 2:
                self._update_variances(flat @ np.outer(weights, weights).ravel(), flat @ precision.ravel())
            if done >= _ROUNDS // 2:
                self._update_outliers(np.diag(precision), weights)

    def _update_effects(self, information: Floats, pull: Floats) -> None:
        """Weighs every size for each setting, and takes the variance that shrinks its effect as that mixture would."""
        own_share = np.maximum(1 - self._effects * information, 1e-9)
        information, pull = np.maximum(information, 1e-9) / own_share, pull / own_share
        spread = 1 + np.outer(information, _SIZES**2)
        evidence = np.zeros((self._owner[-1] + 1, len(_SIZES)))
        np.add.at(evidence, self._owner, (np.outer(pull**2, _SIZES**2) / spread - np.log(spread)) / 2)
        chances = special.softmax(evidence + np.log(_SIZE_CHANCES), axis=1)[self._owner] / spread
        self._effects = np.sqrt(self._effects * (chances @ _SIZES**2) / chances.sum(axis=1))

    def _update_variances(self, seen: Floats, expected: Floats) -> None:
        """MacKay's fixed point, with a prior."""
        now = self._variances
        self._variances = np.minimum((now**2 * seen + _WORTH * _USUAL) / (now * expected + _WORTH), _MOST)

    def _update_outliers(self, information: Floats, weights: Floats) -> None:
        """A run that is far slower than the others predict counts for less."""
        miss, usual = weights / information, np.maximum(1 / information - self._outliers, 1e-9)
        wide = usual + DISTURBED_BY**2
        odds = np.log(2 * DISTURBED) + (np.log(usual / wide) + miss**2 * (1 / usual - 1 / wide)) / 2
        self._outliers = (self._outliers + (miss < 0) * special.expit(odds) * miss**2) / 2
