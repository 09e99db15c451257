# A thin front to CMake. Variables: BUILD, PREFIX, DESTDIR, JOBS, TEST_JOBS, CMAKE_FLAGS, PYTEST_FLAGS, FUZZ_SECONDS.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# The distribution's Python is the one that its pytest package installs into.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
PYTEST = BUSMETER_BUILD=$(BUILD) $(PYTHON) -m pytest -q
# More than there are cores, since many tests sleep until a time-out.
TEST_JOBS ?= $(shell expr $(JOBS) + 2)
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --test-dir
MINGW = x86_64-w64-mingw32
# What a cross build installs as its man page and completions, since it cannot run the program that writes them.
MANUAL = -DBUSMETER_MANUAL=$(abspath $(BUILD))/manual
RELEASE_TOOLS = $(abspath $(BUILD))/toolchain/bin
# What scripts/fetch has fetched comes first, since the machine's own may be too old.
CMAKE = PATH="$(abspath $(BUILD))/fetched/bin:$$PATH" cmake
MAKEFLAGS += --no-print-directory

.PHONY: all run mpi standalone windows x86_64 aarch64 toolchain dist install clean
.PHONY: test test-unit test-gpu test-browser test-cluster test-prometheus test-fuzz test-windows test-aarch64 test-dist
.PHONY: lint lint-quick lint-tidy lint-windows

# $(call build,PURPOSES FOR scripts/packages,CMAKE FLAGS,TARGET)
define build
	@scripts/packages $(1)
	@scripts/fetch $(BUILD)/fetched
	@$(CMAKE) -S . -B $(BUILD) --log-level=WARNING $(2) $(CMAKE_FLAGS) >/dev/null
	@$(CMAKE) --build $(BUILD) --parallel $(JOBS) $(if $(3),--target $(3))
	@cat $(BUILD)/left-out.txt
endef

all:
	$(call build,build)

run: all
	$(BUILD)/busmeter

# A cluster's own MPI is the one that knows its fabric, so Debian's is installed only where there is none.
mpi:
	$(call build,build $(if $(shell command -v mpicc),,mpi),-DBUSMETER_MPI=ON)

standalone:
	@$(MAKE) BUILD=$(BUILD)/standalone CMAKE_FLAGS='-DBUSMETER_STANDALONE=ON $(CMAKE_FLAGS)'

windows:
	@scripts/packages build windows
	@scripts/dependencies $(MINGW) $(BUILD)/windows/dependencies hwloc jansson expat snappy
	@cmake -S . -B $(BUILD)/windows --log-level=WARNING --no-warn-unused-cli --toolchain cmake/mingw-w64.cmake \
		$(MANUAL) $(WINDOWS_FLAGS) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)/windows --parallel $(JOBS)

# The release builds for Linux, which need only glibc 2.17.
x86_64 aarch64: toolchain
	@PATH="$(RELEASE_TOOLS):$$PATH" scripts/dependencies $@-conda-linux-gnu $(BUILD)/$@/dependencies hwloc jansson expat snappy
	@CC=$(RELEASE_TOOLS)/$@-conda-linux-gnu-gcc cmake -S . -B $(BUILD)/$@ --log-level=WARNING --no-warn-unused-cli \
		--toolchain cmake/linux.cmake $(MANUAL) $(LINUX_FLAGS) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)/$@ --parallel $(JOBS)

toolchain:
	@scripts/packages build dist
	@scripts/toolchain $(BUILD)/toolchain

dist: all x86_64 aarch64 windows
	@scripts/dist $(BUILD)

test:
	$(call build,build test,-DBUSMETER_TESTS=ON)
	$(CTEST) $(BUILD)
	$(PYTEST) -n $(TEST_JOBS) $(PYTEST_FLAGS)

test-unit:
	$(call build,build test,-DBUSMETER_TESTS=ON,unit-tests)
	$(CTEST) $(BUILD)

test-gpu:
	$(call build,build test)
	$(PYTEST) -m gpu $(PYTEST_FLAGS)

test-browser:
	$(call build,build test browser)
	$(PYTEST) -m browser $(PYTEST_FLAGS)

test-cluster:
	$(call build,build test cluster,-DBUSMETER_TESTS=ON)
	$(PYTEST) -m cluster $(PYTEST_FLAGS)

test-prometheus:
	$(call build,build test prometheus,-DBUSMETER_TESTS=ON)
	@scripts/unpack $(BUILD)/prometheus prometheus prometheus-node-exporter
	$(PYTEST) -m prometheus $(PYTEST_FLAGS)

# A short, seeded run, or FUZZ_SECONDS for each target. An input that fails is left in build/fuzz/tests/fuzz.
test-fuzz:
	@scripts/packages build fuzz
	@CC=clang cmake -S . -B $(BUILD)/fuzz --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug -DBUSMETER_FUZZ=ON \
		-DFUZZ_SECONDS=$(FUZZ_SECONDS) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target fuzzers
	$(CTEST) $(BUILD)/fuzz

test-windows: WINDOWS_FLAGS = -DBUSMETER_TESTS=ON
test-windows: windows
	@scripts/packages test wine
	$(PYTEST) -n $(JOBS) -m windows $(PYTEST_FLAGS)

test-aarch64: LINUX_FLAGS = -DBUSMETER_TESTS=ON
test-aarch64: aarch64
	@scripts/packages test qemu
	$(PYTEST) -n $(JOBS) -m aarch64 $(PYTEST_FLAGS)

test-dist: LINUX_FLAGS = -DBUSMETER_TESTS=ON
test-dist: dist
	$(call build,build test qemu wine test-dist,-DBUSMETER_TESTS=ON,simulator)
	@scripts/conda $(BUILD)/kubernetes kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
	@scripts/conda $(BUILD)/windows-python --platform win-64 python=3.11
	$(PYTEST) -m dist $(PYTEST_FLAGS)

lint: lint-quick lint-tidy lint-windows

# All the lint that needs no build.
lint-quick:
	@scripts/packages build lint
	scripts/lint quick $(BUILD)

lint-tidy:
	$(call build,build test lint,-DBUSMETER_TESTS=ON -DBUSMETER_STRICT=ON)
	scripts/lint tidy $(BUILD)

lint-windows: WINDOWS_FLAGS = -DBUSMETER_TESTS=ON -DBUSMETER_STRICT=ON
lint-windows: windows
	@scripts/packages lint
	scripts/lint windows $(BUILD)

install: all
	$(CMAKE) --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf $(BUILD)
