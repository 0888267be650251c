# Every target sets up what it needs, in .venv. Only Python and make are assumed.
PYTHON ?= python$(shell cat .python-version)
SESAM_DATA_DIR ?= datasets
BIN := .venv/bin
READY := .venv/.ready
PUBLIC := sonar landsat waveform spambase mushroom botswana usps coil20

.PHONY: install demo test lint report bench bench-data paper reproduction fuzz lock

install: $(READY)

$(READY): .python-version pyproject.toml requirements.lock
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q sesam_cli
	touch $@

demo: $(READY)
	$(BIN)/sesam run configs/demo.yaml --results demo-results
	$(BIN)/sesam report --results demo-results

test: $(READY)
	$(BIN)/pytest -q -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

report: $(READY)
	$(BIN)/sesam report

bench: $(READY)
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/gpu.py
	$(BIN)/python benchmarks/study.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/labelling.py
	$(BIN)/python benchmarks/text.py speed
	$(BIN)/python benchmarks/asking.py speed

bench-data: $(READY)
	$(BIN)/python benchmarks/training.py --real $(SESAM_DATA_DIR)
	$(BIN)/python benchmarks/stages.py $(SESAM_DATA_DIR)

# The paper's whole protocol on the eight public datasets: days on two cores. It resumes.
paper: $(READY)
	$(BIN)/sesam run $(PUBLIC:%=configs/%.yaml) configs/tsne/*.yaml \
		$(PUBLIC:%=configs/size/%-size.yaml) --data-dir $(SESAM_DATA_DIR) $(OPTIONS)
	$(BIN)/sesam report

# The paper's experiments in results/, with the repeats that are planned there.
reproduction: $(READY)
	$(BIN)/sesam run $(patsubst %,configs/%.yaml,$(wordlist 1,5,$(PUBLIC))) configs/tsne/*.yaml \
		--data-dir $(SESAM_DATA_DIR) $(OPTIONS)
	$(BIN)/sesam run configs/usps.yaml $(patsubst %,configs/size/%-size.yaml,$(wordlist 1,5,$(PUBLIC))) \
		--set repeats=10 --data-dir $(SESAM_DATA_DIR) $(OPTIONS)
	$(BIN)/sesam run configs/size/usps-size.yaml --set repeats=5 --data-dir $(SESAM_DATA_DIR) $(OPTIONS)
	$(BIN)/sesam run configs/size/coil20-size.yaml --set repeats=2 --data-dir $(SESAM_DATA_DIR) $(OPTIONS)
	$(BIN)/sesam run configs/coil20.yaml --set repeats=3 --data-dir $(SESAM_DATA_DIR) $(OPTIONS)
	$(BIN)/sesam run configs/choices/*.yaml --results results/choices --data-dir $(SESAM_DATA_DIR) $(OPTIONS)
	$(BIN)/sesam report

# Ten minutes for each loader, with its memory capped at 4 GB.
fuzz: $(READY)
	ulimit -d 4000000 && SESAM_FUZZ_SECONDS=600 $(BIN)/pytest -q -n 3 -rP tests/test_fuzz.py

lock: $(READY)
	$(BIN)/uv pip compile --quiet --universal --upgrade --extra dev --no-header \
		--no-annotate pyproject.toml -o requirements.lock
