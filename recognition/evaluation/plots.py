"""The report's plots, as SVG."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from recognition.evaluation.evaluation import Evaluation
from recognition.evaluation.metrics import LABELS, Metrics
from recognition.evaluation.rates import Rate
from recognition.gallery.names import spelled_out

# The browser draws the text, in any script, and a dollar sign in a file's name starts no formula.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "depthface",
    "text.parse_math": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:g}%")
# As many as there are distinct colours.
_MAX_CURVES = 10
_MAX_LABEL_LENGTH = 30
_ALL = "All probes"


def plots(evaluation: Evaluation) -> dict[str, str]:
    """By caption. A plot for which there are no data is left out."""
    conditions = evaluation.conditions if len(evaluation.conditions) > 1 else {}
    curves = [(_ALL, evaluation.overall), *(conditions.items() if len(conditions) <= _MAX_CURVES else ())]
    drawn = {"Cumulative match characteristic": _svg(lambda axes: _cmc(axes, curves))}
    if evaluation.overall.roc:
        drawn["Receiver operating characteristic"] = _svg(lambda axes: _roc(axes, curves))
        drawn["Scores"] = _svg(lambda axes: _scores(axes, evaluation))
    if conditions:
        drawn["By condition"] = _svg(lambda axes: _bars(axes, conditions), max(3.8, 0.45 * len(conditions)))
    return drawn


def _svg(draw: Callable[[Axes], None], height_in: float = 3.8) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, text = Figure((5.6, height_in), layout="constrained"), io.StringIO()
        draw(figure.subplots())
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def _label(text: str) -> str:
    text = spelled_out(text)
    return text if len(text) <= _MAX_LABEL_LENGTH else f"…{text[1 - _MAX_LABEL_LENGTH :]}"


def _curves(axes: Axes, curves: Sequence[tuple[str, Sequence[tuple[float, Rate]]]], marker: str = "") -> None:
    """The first curve is of all probes, and has its confidence interval as a band."""
    lines = []
    for index, (_, points) in enumerate(curves):
        x, rates = [at for at, _ in points], [rate for _, rate in points]
        colour, width = (f"C{index - 1}", 1.2) if index else ("black", 2.2)
        lines += axes.plot(x, [rate.value for rate in rates], color=colour, linewidth=width, marker=marker)
        if index == 0:
            axes.fill_between(
                x, [r.low for r in rates], [r.high for r in rates], color=colour, alpha=0.1, lw=0
            )
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.legend(lines, [_label(name) for name, _ in curves], loc="lower right", fontsize="small")


def _cmc(axes: Axes, curves: Sequence[tuple[str, Metrics]]) -> None:
    _curves(axes, [(name, list(enumerate(metrics.cmc, 1))) for name, metrics in curves], ".")
    axes.set(xlabel="Rank", ylabel="Probes whose person is within that rank")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _roc(axes: Axes, curves: Sequence[tuple[str, Metrics]]) -> None:
    _curves(axes, [(name, metrics.roc) for name, metrics in curves])
    axes.set(xscale="log", xlabel="False accept rate (FAR)", ylabel="True accept rate (TAR)")
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.tick_params(which="minor", labelbottom=False)


def _scores(axes: Axes, evaluation: Evaluation) -> None:
    genuine = np.array([trial.genuine_score for trial in evaluation.trials])
    impostor = np.concatenate([trial.impostor_scores for trial in evaluation.trials])
    kinds = {"Other people": impostor, "The same person": genuine}
    kinds = {label: scores[np.isfinite(scores)] for label, scores in kinds.items()}
    edges = np.histogram_bin_edges(np.concatenate([*kinds.values()]), 50)
    for label, scores in kinds.items():
        shares = np.histogram(scores, edges)[0] / max(len(scores), 1)
        axes.stairs(shares, edges, fill=True, alpha=0.6, label=label)
    axes.set(xlabel="Score", ylabel="Share of the pairs of that kind")
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.legend(fontsize="small")


def _bars(axes: Axes, conditions: Mapping[str, Metrics]) -> None:
    rows = np.arange(len(conditions))
    for shift, key in ((-0.2, "rank_1"), (0.2, "named_rightly")):
        rates = [rate for metrics in conditions.values() if (rate := metrics.rates[key])]
        if not rates:
            continue
        reach = np.array([(rate.value - rate.low, rate.high - rate.value) for rate in rates]).clip(0)
        axes.barh(rows + shift, [rate.value for rate in rates], 0.38, xerr=reach.T, label=LABELS[key])
    axes.set_yticks(rows, [_label(name) for name in conditions])
    axes.set(xlim=(0, 1))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize="small")
