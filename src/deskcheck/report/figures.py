"""The figures. Each is a query over the public views, and a way to draw its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from textwrap import dedent
from typing import Literal

from deskcheck.terminal import printable

FEW = 10  # a difference that rests on fewer programs or answers is drawn faintly, and comes last
SLICE = ("dataset", "study", "task", "style", "perturbed")


@dataclass(frozen=True)
class Figure:
    """`page/charts.js` draws it. The names below are those of the query's columns.

    The rows are shown one slice at a time, so that unlike things never share an axis. The page adds
    the slice's conditions at the end of the query's last line that begins with WHERE.

    A mark leads to the answers that have its values of `keys`, and those in `behind`.
    """

    name: str
    title: str
    caption: str
    sql: str
    chart: Literal["ranking", "intervals", "grid", "scatter", "curves"]
    value: str
    axis: str  # what the value is, in words
    labels: tuple[str, ...]  # these name a row of the chart
    across: str | None = None  # the series of `intervals` and `curves`, or the columns of `grid`
    x: str | None = None  # of `scatter` and `curves`
    slices: tuple[str, ...] = ("dataset", "task", "style")
    needs: str | None = None  # a study, or one of the conditions in `contents.py`
    keys: tuple[str, ...] = ()  # name a mark's answers; by default `slices`, `labels` and `across`
    behind: Mapping[str, str | bool] = field(default_factory=dict)
    signed: bool = False  # a difference of rates, in points
    count: str = "n"  # how many answers or pairs a mark stands for
    support: str | None = None  # what is held against FEW
    across_axis: str = ""
    diagonal: bool = False  # the grid has a column for each of its rows, in their order
    null: str = "none"  # what NULL means as a label

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.slices, *self.labels, *filter(None, [self.across]))

    def query(self, run: str) -> str:
        return dedent(self.sql).strip().replace("$run", literal(run))


def literal(text: str) -> str:
    """As SQL that survives being shown and copied, which a control character would not."""
    spelt = (
        f"' || chr({ord(c)}) || '" if c in "\n\t" or printable(c) != c else c
        for c in text.replace("'", "''")
    )
    return f"'{''.join(spelt)}'"


_ACCURACY = """
    SELECT dataset, study, task, style, perturbed, model,
           accuracy, ci_low, ci_high, n, truncated, unparsed, failed,
           best AS baseline, original AS memory_baseline
    FROM accuracy
    LEFT JOIN (FROM baselines WHERE input_kind = 'all')
        USING (run, dataset, study, task, style, perturbed)
    WHERE run = $run
    ORDER BY study <> 'output', dataset, study, task, style, perturbed, accuracy DESC, model"""

_HISTORY = """
    SELECT dataset, study, task, style, perturbed, series, step, model || '@' || step AS model, run,
           accuracy, ci_low, ci_high, n, truncated, unparsed,
           baseline, delta, delta_low, delta_high, retrained
    FROM (SELECT *, if(count(DISTINCT curve) OVER alike > 1, model || ' · ' || curve, model)
                        AS series
          FROM history
          WINDOW alike AS (PARTITION BY model, dataset, study, task, style, perturbed)) h
    WHERE {}
    ORDER BY study <> 'output', dataset, study, task, style, perturbed, series, step"""
_CURVES = Figure(
    "history",
    "Accuracy during training",
    "Each point is a checkpoint, whichever run evaluated it. The lower chart pairs it with the "
    "baseline checkpoint on the same questions, so a bar that stays clear of zero is a change that "
    "chance is unlikely to explain. A series whose questions or settings changed has a line for "
    "each version, and a checkpoint appears once it is fully evaluated.",
    _HISTORY.format("h.model IN (SELECT series FROM models WHERE run = $run)"),
    "curves",
    "accuracy",
    "Accuracy",
    labels=("model",),
    across="series",
    x="step",
    across_axis="Training step",
    slices=SLICE,
    needs="steps",
    keys=("run", "model", *SLICE),
)
ALL_CURVES = replace(_CURVES, name="all_history", sql=_HISTORY.format("step IS NOT NULL"))

FIGURES = (
    _CURVES,
    Figure(
        "ranking",
        "Ranking",
        "The share of each model's answers that are right, with its 95% interval. An answer that "
        "was cut off at the token limit, or that could not be read, counts as incorrect. A "
        "request that failed is not counted.",
        _ACCURACY,
        "ranking",
        "accuracy",
        "Accuracy",
        labels=("model",),
        slices=SLICE,
    ),
    Figure(
        "comparisons",
        "Head to head",
        "Each cell is the accuracy of the row's model minus that of the column's, on the "
        "questions that both answered. A star marks a difference that chance is unlikely to "
        "explain: p < 0.05, after Holm's correction for the number of pairs.",
        """
        SELECT dataset, study, task, style, perturbed, model, other_model,
               delta, ci_low, ci_high, p_value, n
        FROM comparisons
        WHERE run = $run
        ORDER BY study <> 'output', dataset, study, task, style, perturbed,
                 accuracy DESC, model, other_model""",
        "grid",
        "delta",
        "Row minus column",
        labels=("model",),
        across="other_model",
        slices=SLICE,
        needs="several models",
        signed=True,
        diagonal=True,
    ),
    Figure(
        "overview",
        "Accuracy in every study",
        "Each row has its own set of questions, so compare models within a row. “Perturbed” "
        "questions have rewritten code or a changed input.",
        _ACCURACY,
        "intervals",
        "accuracy",
        "Accuracy",
        labels=("study", "task", "style", "perturbed"),
        across="model",
        slices=("dataset",),
    ),
    Figure(
        "languages",
        "Other languages against Python",
        "Each question is paired with the one in Python that has the same input and result, and n "
        "counts those pairs. Left of zero, the model does worse than in Python.",
        """
        SELECT study, task, style, language, dataset, model, delta,
               delta_ci_low AS ci_low, delta_ci_high AS ci_high, paired_n AS n,
               paired_accuracy, python_accuracy, accuracy
        FROM languages
        WHERE run = $run AND NOT perturbed AND paired_n > 0
        ORDER BY study <> 'output', study, task, style, language, dataset, model""",
        "intervals",
        "delta",
        "Accuracy minus that in Python",
        labels=("language", "dataset"),
        across="model",
        slices=("study", "task", "style"),
        needs="several languages",
        behind={"perturbed": False, "against": "python"},
        signed=True,
        support="n",
    ),
    Figure(
        "by_language",
        "Accuracy by language",
        "Accuracy on all of each data set's questions. They differ from language to language, so "
        "the figure above is the fairer comparison.",
        """
        SELECT study, task, style, language, dataset, model, accuracy, ci_low, ci_high, n
        FROM languages
        WHERE run = $run AND NOT perturbed
        ORDER BY study <> 'output', study, task, style,
            language <> 'python', language, dataset, model""",
        "intervals",
        "accuracy",
        "Accuracy",
        labels=("language", "dataset"),
        across="model",
        slices=("study", "task", "style"),
        needs="several languages",
        behind={"perturbed": False},
    ),
    Figure(
        "robustness",
        "When the code or its input is changed",
        "Each change is either a rewrite that keeps what the program does, or a slightly "
        "different input. Every changed question is paired with its original, and n counts the "
        "pairs of answers. Left of zero, the change costs accuracy. The largest average loss "
        "comes first.",
        f"""
        SELECT dataset, task, style, perturbation, model, delta, ci_low, ci_high, n, families,
               original, perturbed AS after, truncated, unparsed
        FROM robustness
        WHERE run = $run
        ORDER BY dataset, task, style,
                 max(families) OVER (PARTITION BY dataset, task, style, perturbation) < {FEW},
                 avg(delta) OVER (PARTITION BY dataset, task, style, perturbation),
                 perturbation, model""",
        "intervals",
        "delta",
        "Change in accuracy",
        labels=("perturbation",),
        across="model",
        needs="robustness",
        behind={"study": "robustness", "against": "original"},
        signed=True,
        support="families",
    ),
    Figure(
        "tiers",
        "Ordinary, boundary and invalid inputs",
        "The same programs are asked about on each kind of input, in the same words.",
        """
        SELECT dataset, task, style, input_kind, model, accuracy, ci_low, ci_high, n,
               truncated, unparsed, best AS baseline
        FROM tiers LEFT JOIN baselines USING (run, dataset, study, task, style, input_kind)
        WHERE run = $run
        ORDER BY dataset, task, style, input_kind <> 'regular', input_kind, model""",
        "intervals",
        "accuracy",
        "Accuracy",
        labels=("input_kind",),
        across="model",
        needs="tiers",
        behind={"study": "tiers"},
    ),
    Figure(
        "exceptions",
        "Which exception is predicted",
        "A row is what the call really does, and its cells show how the model's predictions "
        "divide. Right answers lie on the diagonal, though a call that returns can still be given "
        "a wrong value. “No class” is an exception that the model foresaw but did not name.",
        """
        SELECT dataset, task, style, model, raises, predicted, share, n
        FROM exception_confusion
        WHERE run = $run
        ORDER BY dataset, task, style <> 'plain', style, model, raises, predicted""",
        "grid",
        "share",
        "Share of the row's answers",
        labels=("raises",),
        across="predicted",
        across_axis="What the model predicts",
        slices=("model", "dataset", "task", "style"),
        needs="exceptions",
        behind={"study": "exceptions"},
        null="returns",
        diagonal=True,
    ),
    Figure(
        "remedies",
        "Does a warning about exceptions help?",
        "Each call that raises is matched with one that returns, and both are asked in every "
        "prompt style. A warning is worth giving if it gains more on the first kind than it loses "
        "on the second.",
        """
        SELECT dataset, task, call, style, model, accuracy, ci_low, ci_high, n,
               truncated, unparsed, predicts_exception
        FROM exception_remedies
        WHERE run = $run
        ORDER BY dataset, task, call, style <> 'plain', style, model""",
        "intervals",
        "accuracy",
        "Accuracy",
        labels=("call", "style"),
        across="model",
        slices=("dataset", "task"),
        needs="exceptions",
        behind={"study": "exceptions"},
    ),
    Figure(
        "consistency",
        "Right outputs against right steps",
        "Upwards is the share of problems on which the model predicts every output of every "
        "implementation (the column i). To the right is the share of questions about the middle "
        "of a run that it gets right (w_s). A model that is high and to the left gives right "
        "outputs without following the run.",
        """
        SELECT dataset, style, model, i, i_ci_low AS ci_low, i_ci_high AS ci_high,
               w_s, i_s, w, rcs, i_if_independent, problems, n
        FROM consistency
        WHERE run = $run
        ORDER BY dataset, style, model""",
        "scatter",
        "i",
        "Problems with every output right",
        labels=("model",),
        x="w_s",
        across_axis="Right answers about the middle of a run",
        slices=("dataset", "style"),
        needs="consistency",
        behind={"study": "consistency", "whole": True},
    ),
    Figure(
        "style_bias",
        "Whose code is easier to follow?",
        "The share of outputs that each model predicts rightly on each author's code. Authors may "
        "have solved different problems, so the column delta under Data compares them on the same "
        "ones.",
        """
        SELECT dataset, task, style, model, author, i_s, ci_low, ci_high,
               delta, delta_ci_low, delta_ci_high, problems, n
        FROM consistency_style_bias
        WHERE run = $run
        ORDER BY dataset, task, style, model, author""",
        "grid",
        "i_s",
        "Outputs predicted rightly",
        labels=("model",),
        across="author",
        across_axis="Author of the code",
        needs="consistency",
        behind={"study": "consistency", "perturbed": False},
    ),
    Figure(
        "vm",
        "Running a small machine",
        "The model is given a program for a small virtual machine, and says what states the "
        "machine goes through. A row is a kind of program. An answer is right only if every state "
        "that was asked for is right.",
        """
        SELECT dataset, style, model, tier, task, accuracy, ci_low, ci_high, n, truncated, unparsed,
               changed_accuracy, field_accuracy, copy_baseline, cancellation
        FROM vm_portrait
        WHERE run = $run
        ORDER BY dataset, style, model,
                 list_position(['instruction', 'straight_line', 'branch', 'loop', 'call',
                                'recursion', 'pointer', 'concurrency'], tier), tier, task""",
        "grid",
        "accuracy",
        "Accuracy",
        labels=("tier",),
        across="task",
        across_axis="What is asked for",
        slices=("model", "dataset", "style"),
        needs="vm",
        behind={"study": "vm"},
    ),
    Figure(
        "categories",
        "Kinds of mistake",
        "The first false step in each wrong prediction of an output, found by checking the "
        "model's reasoning against the real run. Here n counts the mistakes of that kind.",
        """
        SELECT dataset, study, task, style, category, model,
               share, ci_low, ci_high, mistakes, n, unknown_share
        FROM error_categories
        WHERE run = $run
        ORDER BY study <> 'output', dataset, study, task, style, category = 'unknown',
                 sum(share) OVER (PARTITION BY dataset, study, task, style, category) DESC,
                 category, model""",
        "intervals",
        "share",
        "Share of wrong answers",
        labels=("category",),
        across="model",
        slices=("dataset", "study", "task", "style"),
        needs="diagnoses",
        behind={"verdict": "wrong", "diagnosed": True},
        count="mistakes",
    ),
    Figure(
        "statements",
        "Where the reasoning first goes wrong",
        "The kind of statement at which the model's reasoning first departs from the real run. "
        "Here n counts the mistakes at that kind of statement.",
        """
        SELECT dataset, study, task, style, statement_kind, model,
               share, ci_low, ci_high, mistakes, n
        FROM error_statements
        WHERE run = $run
        ORDER BY study <> 'output', dataset, study, task, style, statement_kind, model""",
        "intervals",
        "share",
        "Share of wrong answers",
        labels=("statement_kind",),
        across="model",
        slices=("dataset", "study", "task", "style"),
        needs="diagnoses",
        behind={"verdict": "wrong", "diagnosed": True},
        count="mistakes",
        null="no line found",
    ),
    Figure(
        "repairs",
        "What helps on a second try",
        "Each wrong answer is asked again: once as it was, and once with each kind of help. A "
        "mark is the share that comes right with the help, minus the share that comes right "
        "without it. A row is the kind of the first mistake.",
        """
        SELECT dataset, study, task, style, model, category, arm,
               gain, gain_ci_low AS ci_low, gain_ci_high AS ci_high, fixed, n
        FROM repairs
        WHERE run = $run AND arm <> 'retry'
        ORDER BY study <> 'output', dataset, study, task, style, model,
                 category = 'unknown', category, arm""",
        "intervals",
        "gain",
        "Gain over asking again",
        labels=("category",),
        across="arm",
        slices=("model", "dataset", "study", "task", "style"),
        needs=":repair",
        behind={"verdict": "wrong", "diagnosed": True},
        signed=True,
        support="n",
    ),
)
