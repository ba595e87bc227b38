"""A model's figures as text, for the result panel and the command line."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kvis.models.contracts import Fact, Regressor
from kvis.models.dqn.policy import Policy
from kvis.models.fitted import Fitted, Score, given_label, training_word
from kvis.plots.text import figure, percentage
from kvis.plots.theory.weights import tidy_bias
from kvis.plots.threshold import threshold_text
from kvis.tasks import TASKS
from kvis.tasks.base import Figure
from kvis.tasks.intervals import INTERVAL, interval_text


@dataclass(frozen=True)
class Row:
    label: str
    text: str
    help: str
    kind: str = ""  # the switch that hides it; see plots/hiding.py
    usual_label: str = ""  # if it has another than the same figure of other models

    @property
    def key(self) -> str:
        """By which it is set beside a pinned model's."""
        return self.usual_label or self.label


# By the fact's label, as one key may stand for two things.
_KINDS = {"Dual objective": "dual", "Points in f": "dual", "Bias b": "bias"}
_KINDS |= dict.fromkeys(("Solver", "Centres", "Components"), "solver")


def result_rows(
    fitted: Fitted,
    training: Score,
    held_out: Score | None,
    baseline: Figure | None = None,
    facts: tuple[Fact, ...] = (),
) -> list[Row]:
    """`facts` are the model's, if the caller has them already."""
    figures = TASKS[fitted.model.task].figures(training, held_out)
    rows = [row for one in (*figures, baseline) if one for row in _rows_of_figure(one)]
    if fitted.is_given:
        rows = [_of_given(row, has_held_out=held_out is not None) for row in rows]
    if fitted.threshold:
        help = "The second class is predicted where f(x) is above this. The model's own is 0."
        rows.append(Row("Threshold", threshold_text(fitted), help))
    rows += (_row_of(fact.as_shown()) for fact in facts or fitted.model.facts())
    # The RMSE says what the squared error would.
    if training.loss is None or fitted.model.loss_name == Regressor.loss_name:
        return rows
    loss = f"The mean over the {training_word(fitted)} points, without penalties."
    rounded = round(training.loss, 12)  # a hard margin leaves rounding alone
    name = fitted.model.loss_name
    label = name[0].upper() + name[1:] if name.isascii() else name
    # Below a held-out score, it would be taken for the loss of those points.
    whose = f", {training_word(fitted)}" * bool(held_out)
    return [*rows, Row(label + whose, number(rounded), loss, "loss", label)]


def _of_given(row: Row, *, has_held_out: bool) -> Row:
    """No row is known to be a training row of a model that came trained."""
    if (label := given_label(row.label, has_held_out=has_held_out)) == row.label:
        return row
    help = f"{row.help} kvis cannot tell which of them your model was trained on."
    return replace(row, label=label, help=help, usual_label=row.label)


def _rows_of_figure(one: Figure) -> Iterator[Row]:
    """An interval has a row of its own, so that the figure's row holds just a number."""
    is_share = one.is_share and one.value is not None
    yield Row(one.label, f"{one.value:.1%}" if is_share else number(one.value), one.help)
    if one.count and one.value is not None:
        help = (
            f"Where the accuracy on new data is likely to lie, going by {one.count:,} held-out "
            "samples (Wilson's interval). Hold out more to narrow it, or see View ▸ Evaluation ▸ "
            "Compare models."
        )
        yield Row(INTERVAL, interval_text(one.value, one.count), help)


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
    text = percentage(value) if fact.is_share and value is not None else number(value)
    return Row(fact.label, fact.text or text, fact.help, _KINDS.get(fact.label, ""))


def number(value: float | None, digits: int = 4) -> str:
    return "none" if value is None else figure(value, digits)
