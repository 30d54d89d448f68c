VENV := .venv
FAIRLANE := $(VENV)/bin/fairlane
PYTEST := $(VENV)/bin/pytest -n 2 --dist worksteal
READY := $(VENV)/.ready

# Recipes read these from the environment, so that the shell never parses a user's path.
export STUDY IMAGE RUN HOST ARGS LIBRARY PAIRS ONLY COMMIT PYTHON

.PHONY: help setup demo docker-demo study run status logs stop resume report test test-ci test-all lint bench lock \
	image reference remote-run remote-status remote-fetch

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 15

$(READY): pyproject.toml requirements.lock
	python=$$(sh scripts/find-python.sh) && "$$python" -m venv $(VENV)
	sed -n '/^uv==/,/[^\\]$$/p' requirements.lock > $(VENV)/uv.lock
	$(VENV)/bin/python -m pip install --quiet --require-hashes -r $(VENV)/uv.lock
	@# uv is much quicker, but only pip reads a mirror from pip.conf.
	$(VENV)/bin/uv pip install --quiet --compile-bytecode --python $(VENV) --require-hashes -r requirements.lock \
		|| $(VENV)/bin/python -m pip install --quiet --require-hashes -r requirements.lock
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --no-index --no-deps --no-build-isolation -e .
	@touch $@

setup: $(READY) ## install fairlane into .venv

demo: $(READY) ## run the study `quick` and render its report
	$(FAIRLANE) run quick $(ARGS)
	@$(FAIRLANE) report

docker-demo: $(READY) ## the same, with fairlane itself in a container
	$(VENV)/bin/python -m fairlane.runtimes.orchestrator_container run quick $(ARGS)
	@$(FAIRLANE) report

study: $(READY) ## reproduce the Java-versus-librdkafka study, detached
	$(FAIRLANE) run java-vs-librdkafka --detach $(ARGS)

run: $(READY) ## start STUDY=..., detached; ARGS=... adds flags
	$(FAIRLANE) run --detach $(ARGS) -- "$${STUDY:?name a study, as in: make run STUDY=quick}"

status: $(READY) ## how far the newest run, or RUN=..., has got
	@$(FAIRLANE) status $${RUN:+"$$RUN"}

logs: $(READY) ## follow its log
	@$(FAIRLANE) logs -f $${RUN:+"$$RUN"}

stop: $(READY) ## stop it
	@$(FAIRLANE) stop $${RUN:+"$$RUN"}

resume: $(READY) ## go on with it, detached
	@$(FAIRLANE) resume --detach $${RUN:+"$$RUN"}

report: $(READY) ## render it into reports/
	@$(FAIRLANE) report $${RUN:+"$$RUN"}

remote-run: $(READY) ## start STUDY=... on HOST=..., over ssh
	@sh scripts/remote.sh run

remote-status: ## how far it has got
	@sh scripts/remote.sh status

remote-fetch: ## copy its results here
	@sh scripts/remote.sh fetch

image: $(READY) ## build IMAGE=... with all that STUDY=... needs, for --runtime kubernetes
	$(VENV)/bin/python -m fairlane.runner.kubernetes.image $(ARGS) -- "$${STUDY:-quick}" "$${IMAGE:-fairlane}"

test: $(READY) ## run the tests that need no more than the demo does
	$(PYTEST) --tier=basic $(ARGS)

test-ci: $(READY) ## run those and the further tests of CI: every library, a container, the browser, a kill
	$(PYTEST) --tier=ci $(ARGS)

test-all: $(READY) ## run the lengthy tests too
	$(PYTEST) $(ARGS)

lint: $(READY) ## run the linters and the type checker
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	sh harness-rust/lint.sh
	sh harness-go/lint.sh
	node=$$($(VENV)/bin/python -c 'from fairlane.runtimes.toolchains import node; print(node.folder())') \
		&& PATH="$$node:$$PATH" sh harness-node/lint.sh
	cd orchestrator/fairlane/kafka/relay && test -z "$$(gofmt -l .)" && CGO_ENABLED=0 go vet -trimpath .

bench: $(READY) ## measure fairlane itself; ONLY=overhead or LIBRARY=java picks one part
	$(VENV)/bin/python -m bench

reference: $(READY) ## update the generated pages of docs/ from the code
	$(VENV)/bin/python -m fairlane.cli.reference

lock: $(READY) ## update requirements.lock from pyproject.toml
	$(VENV)/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --generate-hashes \
		pyproject.toml --all-extras --group dev -o requirements.lock
