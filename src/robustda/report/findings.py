"""The answers to a scientist's four questions, in plain words."""

from typing import NamedTuple

import numpy as np
import polars as pl

from robustda.diagnostics.comparison import BASELINE, count_rivals
from robustda.diagnostics.intervals import paired_difference
from robustda.discriminant import CLASSIFIERS
from robustda.io.text import count
from robustda.plot.names import distinct, shorten
from robustda.report.analysis import Analysis
from robustda.report.evidence import Evidence
from robustda.report.wording import amount, area, capital, is_percentage, joined, percent, some

_NAMED = 3
_LONGEST_NAME, _LONGEST_ID = 44, 80  # letters
# In within-class standard deviations: a gap between centres that is too good to be a measurement.
_SUSPICIOUS_GAP = 100


class Finding(NamedTuple):
    """A question, its answer in a few words and in a few sentences, and the section on it."""

    question: str
    answer: str
    details: str
    section: str


def findings(analysis: Analysis) -> list[Finding]:
    """All four, in the order of the report's sections."""
    questions = {
        "separation": ("How well can the classes be told apart?", _separation),
        "variables": ("By which variables?", _variables),
        "rows": ("Which rows look wrong?", _rows),
        "comparison": ("Which method should I trust?", _method),
    }
    evidence = Evidence.of(analysis)
    answers = {section: answer(analysis, evidence) for section, (_, answer) in questions.items()}
    return [
        Finding(questions[section][0], headline, " ".join(filter(None, sentences)), section)
        for section, (headline, *sentences) in answers.items()
    ]


def gives_up(analysis: Analysis, name: str) -> tuple[float, float]:
    """A method's error or cost less the model's, with a margin that holds for all the rivals."""
    return paired_difference(analysis.trials[name], analysis.trial, count_rivals(analysis.trials))


def _separation(analysis: Analysis, evidence: Evidence) -> list[str]:
    trial, line, classes = analysis.trial, analysis.line(analysis.name), _classes(analysis)
    if trial.reason is not None:
        return ["Unknown", f"The model could not be cross-validated. {trial.reason}"]
    shares = np.bincount(trial.codes, trial.weights, len(classes))
    correct, low, high = (
        percent(1 - line[key], line["error_low"] < 0.05)
        for key in ("error", "error_high", "error_low")
    )
    guess = f"Always answering {classes[shares.argmax()]} would score {percent(shares.max())}"
    if evidence.rare is not None:
        words = [*_rare_class(analysis, evidence.rare), f"Of all rows, {correct} are correct."]
        words.append(f"{guess}.")
    else:
        beaten = 1 - line["error_high"] > shares.max()
        words = [
            f"{correct} correct",
            f"That is on rows held out of the fit (95% interval {low} to {high}).",
            guess + ("." if beaten else ", so the model is not clearly better."),
            _hardest_class(analysis) if evidence.signal else "",
        ]
    if not evidence.signal:
        words[:1] = ["Not clearly", "Nothing shows that the model beats chance.", f"{words[0]}."]
    elif line["inlier_error"] is not None and line["error"] - line["inlier_error"] >= 0.015:
        words.append(f"Outliers aside, {percent(1 - line['inlier_error'])} of rows are correct.")
    if trial.costs is not None:
        fixed = shares @ trial.costs
        words.append(
            f"The mean cost is {trial.cost:.3g}, against {fixed.min():.3g} for always answering "
            f"{classes[fixed.argmin()]}."
        )
    if analysis.model.priors is not None:
        words.append("These figures are for classes as common as the priors say.")
    return words


def _rare_class(analysis: Analysis, code: int) -> list[str]:
    rates, name = analysis.summary.rates.row(code, named=True), _classes(analysis)[code]
    found, cleared = (
        [percent(rates[rate + end]) for end in ("", "_low", "_high")]
        for rate in ("sensitivity", "specificity")
    )
    words = [
        f"Sensitivity {found[0]}, specificity {cleared[0]}",
        f"That is for the rare class {name}, on rows held out of the fit. The 95% intervals are "
        f"{found[1]} to {found[2]}, and {cleared[1]} to {cleared[2]}",
    ]
    if rates["auc"] is not None:
        words[0] += f", AUC {area(rates['auc'])}"
        words[1] += f"; the AUC’s is {area(rates['auc_low'])} to {area(rates['auc_high'])}"
    words[1] += "."
    if rates["sensitivity"] < 0.5 < (rates["auc_low"] or 0) and analysis.model.costs is None:
        words.append("To find more of it, say with --costs what missing it costs.")
    return words


def _hardest_class(analysis: Analysis) -> str:
    confusion, classes = analysis.trial.confusion, _classes(analysis)
    recalls = analysis.summary.rates["sensitivity"].to_numpy()
    worst = int(np.nanargmin(recalls))
    if recalls[worst] >= min(0.9, 1 - analysis.trial.error - 0.02):
        return ""
    rival = np.where(np.arange(len(recalls)) == worst, -1, confusion[worst]).argmax()
    taken = f", whose commonest wrong answer is {classes[rival]}" if len(classes) > 2 else ""
    return f"The hardest class is {classes[worst]} ({percent(recalls[worst])} correct){taken}."


def _variables(analysis: Analysis, evidence: Evidence) -> list[str]:
    if not evidence.signal:
        return [
            "None clearly",
            "Allowing for their number, no variable differs between the classes, or helps to "
            "predict held-out rows, by more than chance could explain.",
        ]
    names = analysis.data.encoding.names
    shown = dict(zip(names, distinct(names, _LONGEST_NAME), strict=True))
    key = [shown[name] for name in evidence.variables]
    words = [some(key) if key else "No single one"]
    if evidence.needed and analysis.importance is not None:
        lines = analysis.importance.filter(pl.col("variable").is_in(evidence.needed))
        lost = [
            shown[name] + (copies and f" and its near-copies ({shorten(copies, _LONGEST_ID)})")
            for name, copies in lines["variable", "near_copies"].head(_NAMED).iter_rows()
        ]
        given = "Given the other variables, the" if len(names) > 1 else "The"
        words.append(f"{given} model does worse without {', or without '.join(lost)}.")
        loss, then = lines["importance"][0], "In the first case," if key[1:] else "Then"
        if analysis.trial.costs is not None and loss > 0:
            words.append(f"{then} the mean cost rises by {loss:.2g}.")
        elif loss >= 0.005:
            words.append(f"{then} accuracy falls by {100 * loss:.1f} points.")
    elif key:
        verb = "These differ" if len(key) > 1 else "It differs"
        words.append(
            f"{verb} between the classes, but no variable is clearly needed given the others."
        )
    else:
        words.append(
            f"{capital(analysis.title(evidence.recommended))} predicts better than chance, but no "
            "variable stands out, on its own or given the others."
        )
    if evidence.alone:
        words += _best_alone(analysis, evidence.alone[0])
    return words


def _best_alone(analysis: Analysis, feature: int) -> list[str]:
    summary, features, classes = analysis.summary, analysis.tabled.features_, _classes(analysis)
    name = distinct(features.names, _LONGEST_NAME)[feature]
    centres = np.array(summary.centres.row(feature)[1:], float)
    if np.isnan(centres).all() or np.nanmin(centres) == np.nanmax(centres):
        return []
    in_percent = is_percentage(analysis.data, features.kept[feature])
    # To three digits of their range, so that a centre at 0 is not quoted as -0.001423.
    centres = centres.round(2 - int(np.floor(np.log10(np.nanmax(centres) - np.nanmin(centres)))))
    low, high = (
        f"{amount(centres[end], in_percent, 10)} in {classes[end]}"
        for end in (np.nanargmin(centres), np.nanargmax(centres))
    )
    words = [f"On its own, {name} separates best: its centre runs from {low} to {high}."]
    if summary.variables["separation"][feature] >= _SUSPICIOUS_GAP:
        words.append("It hardly varies within a class: check that it is not the label in disguise.")
    return words


def _rows(analysis: Analysis, evidence: Evidence) -> list[str]:
    outliers, mislabelled, rows = analysis.outliers, analysis.mislabelled, analysis.rows
    counts = {"outlier": len(outliers), "doubtful label": len(mislabelled)}
    words = [", ".join(count(n, kind) for kind, n in counts.items() if n) or "None"]
    if len(outliers):
        words.append(f"Far from every class: {_ids(analysis, outliers)}.")
        blamed = np.bincount(rows.blame.columns[rows.blame.explained], minlength=1)
        if blamed.max() > len(outliers) / 3:
            name = distinct(analysis.model.features_.names, _LONGEST_NAME)[blamed.argmax()]
            which = "" if len(outliers) == 1 else f" in {blamed.max():,} of them"
            words.append(f"The value of {name} is to blame{which}.")
    else:
        words.append("No row is far from every class.")
    if len(mislabelled):
        words.append(f"More likely mislabelled than not: {_ids(analysis, mislabelled)}.")
    if rows.n_wrong_labels > len(mislabelled):
        words.append(f"In all, the estimate is {count(rows.n_wrong_labels, 'wrong label')}.")
    elif not len(mislabelled):
        words.append("The data don’t show that any label is wrong.")
    if rows.n_wrong_labels and evidence.recommended != analysis.name:
        words.append("Another method fits better, so some may be this model’s own mistakes.")
    if analysis.is_classical:
        words.append("Outliers can hide from a classical fit, so look with a robust method too.")
    elif any(counts.values()):
        words.append("Check your records before changing anything.")
    return words


def _method(analysis: Analysis, evidence: Evidence) -> list[str]:
    name, best = analysis.name, evidence.recommended
    measure = "error" if analysis.trial.costs is None else "mean cost"

    def loss(method: str) -> str:
        cost = analysis.trials[method].cost
        return percent(cost, fine=True) if measure == "error" else f"{cost:.3g}"

    is_named = best.split()[0] in CLASSIFIERS
    advice = f"Consider making this report again with --method {best}." if is_named else ""
    if analysis.trial.reason is not None:
        return [f"Try {analysis.title(best)}", f"Its {measure} is {loss(best)}.", advice]
    if best != name:
        words = [
            f"{capital(analysis.title(best))} does better",
            f"Its {measure} is {loss(best)}, against {loss(name)} for {analysis.title(name)}. That "
            "is beyond noise.",
            advice,
        ]
        inliers = [analysis.line(method)["inlier_error"] for method in (name, best)]
        if measure == "error" and None not in inliers and inliers[0] <= inliers[1]:
            words.append(
                f"But its lead comes only from the outliers: if they are faults, keep {name}."
            )
        return words
    rivals = count(count_rivals(analysis.trials), "rival")
    if not evidence.signal:
        return [
            "None yet",
            f"With {rivals} tried, none is better than {analysis.title(name)} beyond noise.",
        ]
    words = [
        capital(analysis.title(name)),
        f"Its {measure} is {loss(name)}. With {rivals} tried, none is better beyond noise.",
    ]
    verdicts: dict[str, list[str]] = {"Clearly worse": [], "Within noise of it": []}
    for rival in dict.fromkeys([analysis.linear_name, analysis.short_name, BASELINE]):
        if rival != name and analysis.trials[rival].reason is None:
            gap, margin = gives_up(analysis, rival)
            title = analysis.title(rival)
            if rival == analysis.short_name and analysis.short is not None:
                title += f" on {count(len(analysis.short.features_.used.names), 'variable')}"
            verdict = "Clearly worse" if gap > margin else "Within noise of it"
            verdicts[verdict].append(f"{title} ({loss(rival)})")
    return words + [f"{verdict}: {joined(names)}." for verdict, names in verdicts.items() if names]


def _ids(analysis: Analysis, rows: np.ndarray) -> str:
    ids = analysis.data.ids[rows]
    # `some` shows only the first few, and counts the others.
    names = [*distinct(ids[: _NAMED + 1], _LONGEST_ID), *ids[_NAMED + 1 :]]
    kind = shorten(analysis.data.id_name)
    return f"{'rows' if kind == 'row' and len(rows) > 1 else kind} {some(names, _NAMED)}"


def _classes(analysis: Analysis) -> list[str]:
    return [f"“{name}”" for name in distinct(analysis.model.classes_, _LONGEST_NAME)]
