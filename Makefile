# The engine that this machine can use. `make install EXTRAS=` leaves PyTorch out.
EXTRAS ?= hosted trackers transformers $(shell nvidia-smi -L >/dev/null 2>&1 && echo vllm)
UV ?= $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin

.PHONY: install run test test-fast lint up down deploy docs images test-data test-docs test-faults test-gpu test-languages test-long test-llama-cpp test-training test-versions test-vllm bench bench-diagnosis bench-gate bench-gpu bench-mining bench-questions bench-viewer

install: | $(UV)
	@$(UV) sync --locked --inexact $(addprefix --extra ,$(EXTRAS)) >&2

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv

run: install
	@$(BIN)/deskcheck run $(SWEEP)

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Leaves out whole sweeps, the browser, and the statistics of large stores.
test-fast: install
	$(BIN)/pytest -q tests/cli tests/grading tests/languages/vm tests/languages/python/values \
		tests/diagnosis/test_diagnose.py tests/datasets/test_programs.py \
		tests/pipeline/test_stages.py tests/sandbox/test_outcomes.py tests/store/test_views.py \
		tests/studies/output tests/studies/robustness tests/studies/test_question_ids.py \
		tests/workers/test_policy.py tests/test_names.py tests/test_truth.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

up: install
	@$(BIN)/deskcheck up

down:
	@test ! -x $(BIN)/deskcheck || $(BIN)/deskcheck down

deploy: install
	@$(BIN)/deskcheck deploy

docs: install
	$(BIN)/mkdocs build --strict

LANGUAGES ?= javascript java cpp rust
images:
	for language in $(LANGUAGES); do \
		docker build $(BUILD) $(addprefix --build-arg BASE=,$(BASE)) -t deskcheck-$$language - \
			< deploy/$$language.Dockerfile || exit; \
	done

test-data:
	python3 tests/public_data.py

# Each takes a fresh environment, of about 7 GB with PyTorch.
test-versions: | $(UV)
	UV=$(UV) .ci/versions.sh lowest
	UV=$(UV) .ci/versions.sh newest

test-faults: install
	$(BIN)/pytest -m faults

test-long: install
	$(BIN)/pytest -m long --ignore tests/docs

test-docs: install
	$(BIN)/pytest -m long tests/docs

# Real trainers on the small model. It prints the figures of docs/guides/training.md.
test-training: install
	$(UV) sync --locked --inexact --extra mlflow --extra transformers --group training
	UV=$(UV) .ci/verl.sh
	PYTHONPATH=.venv-verl $(BIN)/pytest -m training tests/rewards
	$(BIN)/pytest -s -m training tests/docs

# It uses the images that `make images` has built, and this machine's toolchains for the rest.
test-languages: install
	$(BIN)/pytest tests/languages/native
	$(BIN)/python -m benchmarks.languages ../shared/data $(LANGUAGES)

test-gpu: install
	$(BIN)/pytest -m gpu tests/workers/test_gpu.py

test-llama-cpp: install
	GGUF=$$(.ci/llama-cpp.sh) $(BIN)/pytest -m llama_cpp tests/flows/test_llama_cpp.py

test-vllm:
	.ci/vllm-env.sh
	VLLM_TARGET_DEVICE=cpu .venv-vllm/bin/python -m pytest -m vllm tests/workers/engines/test_vllm*.py

# It wants the machine to itself.
bench: install
	$(UV) venv --quiet --allow-existing .venv-inspect
	$(UV) pip install --quiet --no-config --python .venv-inspect inspect-ai openai
	$(BIN)/python -m benchmarks.sweep
	$(BIN)/python -m benchmarks.scheduling
	$(BIN)/python -m benchmarks.engine
	$(BIN)/python -m benchmarks.prefix_cache ../shared/data/cruxeval/cruxeval.jsonl
	$(BIN)/python benchmarks/sandbox.py
	$(BIN)/python benchmarks/score.py ../shared/data/cruxeval
	$(BIN)/python -m benchmarks.reward ../shared/data

MINED ?= toolz==1.2.0 more-itertools==11.2.1 packaging==26.4 humanize==4.17.0 \
	transforms3d==0.4.2 boltons==26.2.0
bench-mining: install
	$(UV) venv --quiet --allow-existing --python $(BIN)/python .venv-mining
	$(UV) pip install --quiet --no-config --python .venv-mining \
		pytest pytest-benchmark pytest-codspeed freezegun hypothesis numpy pretend tomli-w
	$(BIN)/python -m benchmarks.mining --python .venv-mining $(MINED)

CRUXEVAL := cruxeval:../shared/data/cruxeval/cruxeval.jsonl
bench-questions: install
	$(BIN)/python -m benchmarks.questions $(CRUXEVAL)
	$(BIN)/python -m benchmarks.questions humanevalplus:../shared/data/humanevalplus
	$(BIN)/python -m benchmarks.hunt $(CRUXEVAL)

bench-diagnosis: install
	$(BIN)/python -m benchmarks.diagnosis_agreement lines
	$(BIN)/python -m benchmarks.diagnosis_agreement lines --held-out
	$(BIN)/python -m benchmarks.diagnosis_agreement right-answers
	$(BIN)/python -m benchmarks.diagnosis_planted --seed 2

bench-gate: install
	$(BIN)/python -m benchmarks.gate

bench-viewer: install
	$(BIN)/python -m benchmarks.viewer .state/million

bench-gpu: install
	$(BIN)/python -m benchmarks.engine --engine vllm --samples 128 --max-tokens 2048 \
		--model $(or $(MODEL),1.5b 7b)
