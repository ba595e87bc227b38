"""A model's figures as text, for the result panel and the command line."""

from dataclasses import dataclass

from kvis.models.contracts import Fact
from kvis.models.dqn.policy import Policy
from kvis.models.fitted import Fitted, Score
from kvis.plots.text import figure
from kvis.plots.theory.weights import tidy_bias


@dataclass(frozen=True)
class Row:
    label: str
    text: str
    help: str


def result_rows(
    fitted: Fitted,
    training: Score,
    held_out: Score | None,
    baseline: float | None = None,
    facts: tuple[Fact, ...] = (),
) -> list[Row]:
    """`facts` are the model's, if the caller has them already."""
    right = "The share of these points that the model gets right."
    rows = [Row("Training accuracy", f"{training.accuracy:.1%}", right)]
    if held_out:
        rows.append(Row("Held-out accuracy", f"{held_out.accuracy:.1%}", right))
    if baseline is not None:
        help = "What always naming the commonest class gets, on the same points as the line above."
        rows.append(Row("Majority baseline", f"{baseline:.1%}", help))
    rows += (_row_of(fact.as_shown()) for fact in facts or fitted.model.facts())
    loss = "The mean over the training points, without penalties."
    rounded = training.loss and round(training.loss, 12)  # a hard margin leaves rounding alone
    return [*rows, Row(fitted.model.loss_name.capitalize(), number(rounded), loss)]


def game_rows(policy: Policy) -> list[Row]:
    """While it trains, the last check stands in for the test."""
    rows = [Row(f.label, number(f.value), f.help) for f in policy.facts() if f.value is not None]
    if policy.mean_return is None:
        checks = policy.history.check_returns
        help = "The mean return of greedy play on the episodes that pick the network to keep."
        rows.insert(0, Row("Last check", number(checks[-1]) if len(checks) else "–", help))
    rows.insert(1, Row("Chance", number(policy.game.chance), "The mean return of random play."))
    return rows


def _row_of(fact: Fact) -> Row:
    value = fact.value and tidy_bias(fact.value) if fact.key == "bias" else fact.value
    return Row(fact.label, number(value), fact.help)


def number(value: float | None, digits: int = 4) -> str:
    return "none" if value is None else figure(value, digits)
