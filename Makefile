# The front door. CMake does the building; each target here first installs what it lacks.

BUILD_DIR ?= build
BUILD_TYPE ?= Release
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
SANITIZER ?= address
# Extra arguments for ctest, the sandbox, the demo, the benchmark, the fuzzers or the linter.
ARGS ?=

build-targets = cmake --build $(BUILD_DIR) --parallel $(JOBS) --target
unit-tests = model_test session_test scenario_test plugins_test devices_test property_test
sanitized = $(BUILD_DIR)-$(SANITIZER)

.PHONY: build install package docs manifest test test-unit test-frameworks chaos sanitize fuzz bench demo sandbox lint format help configure configure-sanitized control-plane lint-tools
.NOTPARALLEL:

build: configure ## Build the scheduler, build/basalt
	$(build-targets) basalt

install: build ## Install it, its manifests and its docs under PREFIX
	cmake --install $(BUILD_DIR) --prefix "$(PREFIX)"

package: build ## Make a Debian package in build/
	@scripts/install-packages.sh package
	cd $(BUILD_DIR) && cpack

docs: build ## Write the tables of flags and arguments in docs/reference again
	scripts/generate_docs.py $(BUILD_DIR)/basalt

manifest: ## Write deploy/basalt.yaml again from the chart
	@scripts/install-packages.sh sandbox
	manifest=$$(scripts/render-manifest.sh) && printf '%s\n' "$$manifest" >deploy/basalt.yaml

test: configure control-plane ## Run the unit, scenario and end-to-end tests
	@scripts/install-packages.sh browser
	@scripts/find-control-plane.sh helm promtool >/dev/null
	$(build-targets) all
	ctest --test-dir $(BUILD_DIR) --parallel $(JOBS) --output-on-failure --no-tests=error $(ARGS)

test-unit: configure ## Run only the tests of the model, sessions and plugins, which need no server
	$(build-targets) $(unit-tests)
	set -e; for test in $(unit-tests); do $(BUILD_DIR)/$$test $(ARGS); done

test-frameworks: configure control-plane ## Run Jobs on real Flink, Ray, PyTorch, Lightning and Transformers, which it installs from conda-forge
	@scripts/install-packages.sh frameworks
	$(build-targets) frameworks_test
	scripts/with-frameworks.sh $(BUILD_DIR)/frameworks_test $(ARGS)

chaos: configure control-plane ## Run Jobs for 15 minutes through outages and crashes, then look for write storms
	$(build-targets) chaos_test daemon_test
	$(BUILD_DIR)/chaos_test $(ARGS)
	$(BUILD_DIR)/daemon_test '[slow-callers]'

sanitize: configure-sanitized control-plane ## Run the tests under ASan and UBSan, or with SANITIZER=thread under TSan
	@scripts/find-control-plane.sh helm promtool >/dev/null
	cmake --build $(sanitized) --parallel $(JOBS)
	scripts/run-sanitized.sh ctest --test-dir $(sanitized) --parallel $(JOBS) --output-on-failure $(ARGS)

fuzz: override SANITIZER = address
fuzz: configure-sanitized ## Fuzz each parser for ten minutes; ARGS gives other seconds, and then targets
	cmake --build $(sanitized) --parallel $(JOBS) --target basalt-fuzz
	JOBS=$(JOBS) scripts/fuzz.sh $(sanitized) $(ARGS)

bench: configure control-plane ## Measure speed and memory beside kube-scheduler's; about 30 minutes
	$(build-targets) basalt bench-bare-client bench-speed
	@$(BUILD_DIR)/bench-speed $(ARGS)

demo: configure ## Watch an urgent gang clear a rack, on a real API server; ARGS=--stay adds the console
	@if $(MAKE) --no-print-directory control-plane; then \
	  $(build-targets) basalt-demo && $(BUILD_DIR)/basalt-demo $(ARGS); \
	else \
	  $(build-targets) basalt && \
	  echo "No control plane can be had here, so this is the simulator: two confs on one full GPU cluster." && \
	  $(BUILD_DIR)/basalt simulate -f deploy/examples/simulation.yaml --report $(BUILD_DIR)/demo.html \
	    --scheduler-conf conf/cooldown.conf --scheduler-conf conf/checkpoint.conf && \
	  echo "Its timeline is in $(BUILD_DIR)/demo.html."; \
	fi

sandbox: configure control-plane ## Run a cluster with simulated nodes for kubectl, until Ctrl-C
	$(build-targets) basalt-sandbox
	@$(BUILD_DIR)/basalt-sandbox $(ARGS)

lint: configure lint-tools ## Check format, layering, clang-tidy and the scripts; ARGS names files
	scripts/lint.py --build-dir $(BUILD_DIR) --jobs $(JOBS) $(ARGS)

format: lint-tools ## Reformat the C++ and Protobuf sources in place
	scripts/lint.py --reformat $(ARGS)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

configure:
	@scripts/install-packages.sh build
	cmake -S . -B $(BUILD_DIR) -G Ninja -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) --log-level=WARNING

configure-sanitized:
	@scripts/install-packages.sh build
	@scripts/install-packages.sh sanitize
	cmake -S . -B $(sanitized) -G Ninja -DCMAKE_BUILD_TYPE=Dev -DBASALT_SANITIZER=$(SANITIZER) \
	  -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DBASALT_WERROR=OFF --log-level=WARNING

control-plane:
	@scripts/install-packages.sh sandbox
	@scripts/find-control-plane.sh etcd kube-apiserver kube-controller-manager kubectl >/dev/null

lint-tools:
	@scripts/install-packages.sh lint
