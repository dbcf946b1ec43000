"""What is known of the person who rates: their own scale, and whether their ratings say anything.

Careful ratings rise with the model's confidence in what it wrote, whatever their level or spread. Random ones
and constant ones do not. So each rating is evidence for one of two raters, and a step is as large as the
probability of the careful one.
"""

from math import exp, sqrt
from typing import NamedTuple

_CORRELATION = 0.25
"""Of a careful rater's rewards with the model's confidence. Anyone above half of it comes to be believed."""

_DOUBT, _FAITH = -6.0, 5.0
"""The log-odds stay between these, so that a change of habit shows within a few hundred ratings."""

_RECENT = 200


class Habits(NamedTuple):
    """Running figures, over about the last `_RECENT` ratings. They start from a weak guess."""

    ratings: float = 2.0
    confidence: float = 0.7
    confidence_variance: float = 0.04
    reward: float = 0.6
    reward_variance: float = 0.06
    credit: float = 0.6
    log_odds: float = 0.0
    critic_error: float = 0.0

    @property
    def trust(self) -> float:
        """The probability that the rater is careful."""
        return 1 / (1 + exp(-self.log_odds))

    @property
    def proven(self) -> bool:
        """Whether trust is full. If it is lost later, the last time it was full is when the habit changed."""
        return self.log_odds >= _FAITH

    def after(self, confidence: float, reward: float, credit: float) -> "Habits":
        """`confidence` is the mean probability of the rated tokens."""
        share = 1 / min(self.ratings + 1, _RECENT)
        x, confidence, confidence_variance = _follow(
            confidence, self.confidence, self.confidence_variance, share
        )
        y, reward, reward_variance = _follow(reward, self.reward, self.reward_variance, share)
        # The log of N(y; ρx, 1) over N(y; 0, 1).
        odds = self.log_odds + _CORRELATION * x * y - (_CORRELATION * x) ** 2 / 2
        return Habits(
            self.ratings + 1,
            confidence,
            confidence_variance,
            reward,
            reward_variance,
            self.credit + share * (credit - self.credit),
            min(max(odds, _DOUBT), _FAITH),
            self.critic_error,
        )

    def with_error(self, squared: float) -> "Habits":
        share = max(1 / (self.ratings - 2), 0.02)
        return self._replace(critic_error=self.critic_error + share * (squared - self.critic_error))


def _follow(value: float, mean: float, variance: float, share: float) -> tuple[float, float, float]:
    """A value's standard score, held within ±3, and the mean and the variance that take it in."""
    gap = value - mean
    score = min(max(gap / sqrt(variance + 1e-4), -3), 3)
    return score, mean + share * gap, (1 - share) * (variance + share * gap**2)
