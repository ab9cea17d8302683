"""The report's figures. Each is a query over the public views, and a way to draw its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from textwrap import dedent
from typing import Literal


@dataclass(frozen=True)
class Figure:
    """`page/charts.js` draws it. The names below are those of the query's columns.

    A mark leads to the failures that agree with its row in every column that both have, and with
    `behind`. The rows are shown one slice at a time, so that unlike things never share an axis.
    """

    name: str
    title: str
    caption: str
    sql: str
    chart: Literal["ranking", "intervals", "grid", "scatter"]
    value: str
    axis: str  # what the value is, in words
    labels: tuple[str, ...]  # these name a row of the chart
    across: str | None = None  # the series of `intervals`, the columns of `grid`, x of `scatter`
    slices: tuple[str, ...] = ("dataset", "task", "style")
    needs: str | None = None  # a study, "diagnoses", "several models" or "several languages"
    behind: Mapping[str, str] = field(default_factory=dict)
    signed: bool = False  # a difference of rates, in points
    across_axis: str = ""
    diagonal: bool = False  # the grid has a column for each of its rows, in their order
    null: str = "none"  # what NULL means as a label

    def query(self, run: str) -> str:
        return dedent(self.sql).strip().replace("$run", "'" + run.replace("'", "''") + "'")


_ACCURACY = """
    SELECT dataset, study, task, style, perturbed, model,
           accuracy, ci_low, ci_high, n, truncated, unparsed, failed,
           best AS baseline, original AS memory_baseline
    FROM accuracy
    LEFT JOIN (FROM baselines WHERE input_kind = 'all')
        USING (run, dataset, study, task, style, perturbed)
    WHERE run = $run
    ORDER BY study <> 'output', dataset, study, task, style, perturbed, accuracy DESC, model"""
_BASELINE = (
    " A dotted line is the best score of a model that never reads the code: it always gives one "
    "answer, or always gives one argument back."
)
_MEMORY = " A dashed line is the score of always giving the result of the original call."

FIGURES = (
    Figure(
        "ranking",
        "Ranking",
        "Cut-off and unreadable answers count as incorrect. Failed requests count in no rate."
        + _BASELINE
        + _MEMORY,
        _ACCURACY,
        "ranking",
        "accuracy",
        "Accuracy",
        labels=("model",),
        slices=("dataset", "study", "task", "style", "perturbed"),
    ),
    Figure(
        "comparisons",
        "Head to head",
        "The row's accuracy less the column's, in points, on the questions that both answered. "
        "A star marks p < 0.05 after Holm's correction.",
        """
        SELECT dataset, study, task, style, perturbed, model, other_model,
               delta, ci_low, ci_high, p_value, n
        FROM comparisons
        WHERE run = $run
        ORDER BY study <> 'output', dataset, study, task, style, perturbed,
                 accuracy DESC, model, other_model""",
        "grid",
        "delta",
        "Difference",
        labels=("model",),
        across="other_model",
        slices=("dataset", "study", "task", "style", "perturbed"),
        needs="several models",
        signed=True,
        diagonal=True,
    ),
    Figure(
        "overview",
        "Accuracy in every study",
        "Each row is its own set of questions, so compare models along a row."
        + _BASELINE
        + _MEMORY,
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
        "Each question is paired with the one in Python that has the same input and result.",
        """
        SELECT study, task, style, language, dataset, model, delta,
               delta_ci_low AS ci_low, delta_ci_high AS ci_high, paired_n AS n,
               paired_accuracy, python_accuracy, accuracy
        FROM languages
        WHERE run = $run AND NOT perturbed AND paired_n > 0
        ORDER BY study <> 'output', study, task, style, language, dataset, model""",
        "intervals",
        "delta",
        "Accuracy less that in Python",
        labels=("language", "dataset"),
        across="model",
        slices=("study", "task", "style"),
        needs="several languages",
        signed=True,
    ),
    Figure(
        "by_language",
        "Accuracy by language",
        "On all of each data set's questions, which differ from language to language.",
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
    ),
    Figure(
        "robustness",
        "Change under each perturbation",
        "Each perturbed question is paired with the same program's original. A rewrite keeps what "
        "the program does; “inputs” keeps the program and mutates its input.",
        """
        SELECT dataset, task, style, perturbation, model, delta, ci_low, ci_high, n,
               original, perturbed AS after
        FROM robustness
        WHERE run = $run
        ORDER BY dataset, task, style, perturbation, model""",
        "intervals",
        "delta",
        "Change in accuracy",
        labels=("perturbation",),
        across="model",
        needs="robustness",
        behind={"study": "robustness"},
        signed=True,
    ),
    Figure(
        "tiers",
        "Accuracy by input kind",
        "The same programs, on ordinary inputs, at their boundaries, and on inputs they reject."
        + _BASELINE,
        """
        SELECT dataset, task, style, input_kind, model, accuracy, ci_low, ci_high, n,
               best AS baseline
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
        "Rows are what the call really does, and each sums to 100%. Right answers lie on the "
        "diagonal, though a call that returns can still be given a wrong value.",
        """
        SELECT dataset, task, style, model, raises, predicted, share, n
        FROM exception_confusion
        WHERE run = $run
        ORDER BY dataset, task, style <> 'plain', style, model, raises, predicted""",
        "grid",
        "share",
        "Share of the row",
        labels=("raises",),
        across="predicted",
        across_axis="Predicted",
        slices=("model", "dataset", "task", "style"),
        needs="exceptions",
        behind={"study": "exceptions"},
        null="returns",
        diagonal=True,
    ),
    Figure(
        "remedies",
        "Prompting for exceptions",
        "Each call that raises is matched with one that returns, so that what a prompt gains on "
        "the first stands beside what it costs on the second.",
        """
        SELECT dataset, task, call, style, model, accuracy, ci_low, ci_high, n, predicts_exception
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
        "Outputs against state",
        "I is the share of problems with every implementation right on every input. W_s is the "
        "mean share of a problem's probes of intermediate state that are right.",
        """
        SELECT dataset, style, model, i, i_ci_low AS ci_low, i_ci_high AS ci_high,
               w_s, i_s, w, rcs, i_if_independent, problems, n
        FROM consistency
        WHERE run = $run
        ORDER BY dataset, style, model""",
        "scatter",
        "i",
        "I: every output right",
        labels=("model",),
        across="w_s",
        across_axis="W_s: probes right",
        slices=("dataset", "style"),
        needs="consistency",
        behind={"study": "consistency"},
    ),
    Figure(
        "style_bias",
        "Style bias",
        "The share of outputs that each model gets right on each author's code. Authors may "
        "cover different problems: delta, under Data, compares them on the same ones.",
        """
        SELECT dataset, task, style, model, author, i_s, ci_low, ci_high,
               delta, delta_ci_low, delta_ci_high, problems, n
        FROM consistency_style_bias
        WHERE run = $run
        ORDER BY dataset, task, style, model, author""",
        "grid",
        "i_s",
        "Outputs right",
        labels=("model",),
        across="author",
        across_axis="Author of the code",
        needs="consistency",
        behind={"study": "consistency"},
    ),
    Figure(
        "vm",
        "The model as a machine",
        "An answer is right only if every state that was asked for is right.",
        """
        SELECT dataset, style, model, tier, task, accuracy, ci_low, ci_high, n,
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
        slices=("model", "dataset", "style"),
        needs="vm",
        behind={"study": "vm"},
    ),
    Figure(
        "categories",
        "Kinds of fault",
        "The first fault in each wrong output prediction, found by checking the model's "
        "reasoning against the real execution.",
        """
        SELECT dataset, study, task, style, category, model,
               share, ci_low, ci_high, mistakes, n, unknown_share
        FROM error_categories
        WHERE run = $run
        ORDER BY study <> 'output', dataset, study, task, style,
                 category = 'unknown', category, model""",
        "intervals",
        "share",
        "Share of wrong answers",
        labels=("category",),
        across="model",
        slices=("dataset", "study", "task", "style"),
        needs="diagnoses",
        behind={"verdict": "wrong"},
    ),
    Figure(
        "statements",
        "The first wrong statement",
        "The kind of statement at which the reasoning first parts from the run. “print” covers "
        "reporting the result.",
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
        behind={"verdict": "wrong"},
        null="no line found",
    ),
    Figure(
        "repairs",
        "What repair gains",
        "The share of wrong answers that each arm mends, less the share that merely asking again "
        "mends, on the same answers.",
        """
        SELECT dataset, study, task, style, model, category, arm,
               gain, gain_ci_low AS ci_low, gain_ci_high AS ci_high, fixed, n
        FROM repairs
        WHERE run = $run AND arm <> 'retry'
        ORDER BY study <> 'output', dataset, study, task, style, model,
                 category = 'unknown', category, arm""",
        "intervals",
        "gain",
        "Gain over a retry",
        labels=("category",),
        across="arm",
        slices=("model", "dataset", "study", "task", "style"),
        needs=":repair",
        signed=True,
    ),
)
