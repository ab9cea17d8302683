"""The flags of `deskcheck run`, as far as the sweep that they make."""

from dataclasses import fields

import pytest

from deskcheck.cli.flags import build_parser
from deskcheck.errors import BadInput
from deskcheck.sweep.overrides import Overrides
from deskcheck.workers.engines import resolve
from deskcheck.workers.preflight import load_sweep
from tests.command import doubling_programs

URL = "http://127.0.0.1:9/v1"
FILE = """
datasets: [starter]
studies: [output, {tiers: {styles: [cot]}}]
diagnose: true
models:
  - openai:gpt-5.2
  - {name: a, model: "anthropic:claude-opus-4-7", engine_args: &shared {metadata: {user_id: x}}}
  - {name: b, model: "anthropic:claude-opus-4-7", thinking: true, engine_args: *shared}
"""


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sweeps").mkdir()
    (tmp_path / "sweeps/ours.yaml").write_text(FILE)

    def made(*flags):
        given = build_parser().parse_args(["run", *flags])
        overrides = Overrides(**{key.name: getattr(given, key.name) for key in fields(Overrides)})
        return load_sweep(given.sweep, "results", 1, asking=False, overrides=overrides).sweep

    return made


@pytest.mark.parametrize(
    ("flags", "engine", "model"),
    [
        (["openai:gpt-5.2"], "openai-api", "gpt-5.2"),
        (["ollama:llama3:8b"], "ollama-api", "llama3:8b"),
        (["openrouter:a/b/c:free"], "openrouter-api", "a/b/c:free"),
        (["openai/gpt-oss-20b"], None, "openai/gpt-oss-20b"),
        (["llama3:8b", "--base-url", URL], "openai", "llama3:8b"),
        (["openai:gpt-5.2", "--base-url", URL], "openai", "openai:gpt-5.2"),
        (["sweeps", "--base-url", URL], "openai", "sweeps"),
    ],
)
def test_a_provider_is_named_only_with_no_address_or_engine(sweep, flags, engine, model):
    made = sweep("--model", *flags)
    assert [(one.engine, one.model) for one in made.models] == [(engine, model)]
    assert ([data.name for data in made.datasets], list(made.studies)) == (["starter"], ["output"])


def test_flags_replace_the_files_keys_and_their_paths_start_at_the_working_folder(sweep, tmp_path):
    doubling_programs(tmp_path, 1)
    flags = ["--dataset", "programs:ours.jsonl", "--model", "./ckpt", "--study", "input"]
    made = sweep("sweeps/ours.yaml", *flags, "--study", "output")
    assert [data.path for data in made.datasets] == [tmp_path / "ours.jsonl"]
    assert [model.model for model in made.models] == [str(tmp_path / "ckpt")]
    assert list(made.studies) == ["input", "output"] and made.diagnose
    assert sweep("--model", "openai:m", "--set", "datasets.limit=3").datasets[0].limit == 3
    assert sweep("--model", "openai:m", "--study", "vm").datasets == ()


def test_set_reaches_any_key(sweep):
    settings = [
        *("cost_budget=2.5", "models.max_tokens=99", "models.gpt-5.2.samples=3"),
        *("models[1].engine_args.metadata.user_id=y", "models.b.system_prompt=Note: be #1"),
        *("studies.output.styles=[cot, {name: cot, tools: [python]}]", "diagnose.judge=a"),
        *("studies.tiers.styles.cot.tools=[calculator]", "limits.cpu_seconds=9"),
    ]
    made = sweep("sweeps/ours.yaml", *(f"--set={setting}" for setting in settings))
    assert (made.cost_budget, made.limits.cpu_seconds, made.diagnose.judge) == (2.5, 9, "a")
    assert [(one.max_tokens, one.samples) for one in made.models] == [(99, 3), (99, 1), (99, 1)]
    assert [one.engine_args["metadata"]["user_id"] for one in made.models[1:]] == ["y", "x"]
    assert made.models[2].system_prompt == "Note: be #1"
    assert [[style.label for style in one.styles] for one in made.studies.values()] == [
        ["cot", "cot+python"],
        ["cot+calculator"],
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "seed"], "expected KEY=VALUE"),
        (["--set", "cost_budget="], "null unsets"),
        (["--set", "studies.output.styles=[cot+python]"], r"name: cot, tools: .python"),
        (["--set", "studies.output.styles.cot.tools=[python]"], "set the whole list"),
        (["--set", "models.b.thinking=null", "--set", "models.b.headers.X-To=b"], "or headers"),
        (["--set", "sed=1"], 'did you mean "seed"'),
        (["--set", "max_tokens=1"], "write models.max_tokens"),
        (["--set", "models.7.samples=2"], 'no entry "7"'),
        (["--set", "models.gpt-52.samples=2"], 'did you mean "gpt-5.2"'),
        (["--set", "studies.input.styles=[cot]"], 'no study "input"'),
        (["--set", "studies.output.styles=[cot"], "not valid YAML"),
        (["--set", "models.headers.Authorization=Bearer sk-1"], "is a secret"),
        (["--model", "antropic:claude"], 'did you mean "anthropic"'),
        (["--model", "azure:prod", "--set", "cost_budget=5"], "prices of prod are not known"),
        (["--dataset", "ours.csv"], "programs:ours.csv"),
    ],
)
def test_a_mistaken_flag_is_named(sweep, flags, cause):
    with pytest.raises(BadInput, match=cause):
        sweep("sweeps/ours.yaml", *flags)


def test_how_a_model_is_paid_for_and_paced_is_no_part_of_its_identity(sweep):
    keys = ["batch=true", "requests_per_minute=5", "tokens_per_minute=5", "headers.X-A=b"]
    plain = sweep("--model", "openai:m")
    paced = sweep("--model", "openai:m", *(f"--set=models.{key}" for key in keys))
    assert resolve(plain.models[0], 0).id == resolve(paced.models[0], 0).id
    assert "temperature" not in resolve(plain.models[0], 0).identity
    [served] = sweep("--model", "m", "--base-url", URL).models
    released = {"model": "m", "engine": "openai", "max_tokens": 2048, "temperature": 0.6}
    assert resolve(served, 0).identity == {**released, "raw": False}
