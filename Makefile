# A thin front for CMake. packages.txt lists what each target installs.
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

CONFIGURE = cmake -S . -G Ninja --log-level=WARNING
CHECKED = -DBAREPERF_TESTS=ON -DBAREPERF_WERROR=ON
# A program lists its skips at the end of its output, of which CTest would keep only the start.
RESULTS = --output-junit results.xml --test-output-size-passed 100000000
CTEST = ctest --output-on-failure --no-tests=error -j $(JOBS) $(RESULTS) --test-dir
SPEEDSCOPE = speedscope-1.25.0

.PHONY: all demo bench bench-target bundle test lint fuzz install deb clean
.PHONY: checked-build sanitized-build

all:
	@scripts/install-packages build
	@test -f build/build.ninja || $(CONFIGURE) -B build
	@cmake --build build --target installable

demo:
	@scripts/install-packages build demo
	@$(MAKE) --no-print-directory all
	@examples/demo

bench:
	@scripts/install-packages build demo bench
	@$(MAKE) --no-print-directory all
	@BAREPERF_BASELINE=$(abspath $(BASELINE)) $(PYTHON) -B bench/run.py $(PARTS)

bench-target:
	@scripts/install-packages build demo bench
	@$(MAKE) --no-print-directory all
	@$(PYTHON) -B bench/target/budgets.py

bundle:
	rm -rf build/bundle
	$(PYTHON) scripts/bundle.py build/bundle $(BAREPERF_OS:%=--os %) $(BAREPERF_SHELL:%=--shell %)

test: lint sanitized-build build/speedscope-schema.json
	$(CTEST) build
	$(CTEST) build/sanitize
	@$(PYTHON) scripts/check_skips.py build/results.xml build/sanitize/results.xml

# Debian does not have it. Without npm, the test that needs it is skipped.
build/speedscope-schema.json:
	@mkdir -p build
	-cd build && npm pack --silent $(subst -,@,$(SPEEDSCOPE)) && \
	    tar -xzf $(SPEEDSCOPE).tgz --transform 's|.*|$(@F)|' package/dist/release/file-format-schema.json

lint: checked-build
	$(PYTHON) scripts/lint.py

checked-build:
	@scripts/install-packages build demo bench deb test
	$(CONFIGURE) -B build $(CHECKED)
	cmake --build build

sanitized-build: checked-build
	$(CONFIGURE) -B build/sanitize $(CHECKED) -DCMAKE_C_COMPILER=clang -DBAREPERF_SANITIZE=ON \
	    -DBAREPERF_FIRMWARE_DIR=$(CURDIR)/build/firmware
	cmake --build build/sanitize

# FUZZ may name targets, and give other --seconds of CPU time for each than 600.
fuzz:
	@scripts/install-packages build demo bench test
	$(CONFIGURE) -B build/fuzz $(CHECKED) -DCMAKE_C_COMPILER=clang -DBAREPERF_SANITIZE=ON \
	    -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link
	cmake --build build/fuzz --target fuzz_host fuzz_target
	$(PYTHON) -B tests/fuzz/run.py build/fuzz/tests/fuzz $(FUZZ)

install: all
	cmake --install build --prefix $(PREFIX)

deb: all
	@scripts/install-packages deb
	cpack --config build/CPackConfig.cmake

clean:
	rm -rf build
