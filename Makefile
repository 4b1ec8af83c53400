# make              builds build/guestprof and build/libguestprof.{a,so}, and installs nothing
# make install      installs those under PREFIX, with headers and docs; `make uninstall` undoes it
# make dist         makes a tarball of the last commit, and `make deb` a Debian package, in build/
# make setup        installs what the build needs; the targets below do that for themselves
# make demo         profiles a sample on every target
# make test         the unit and end-to-end tests; ARGS go to pytest
# make test-slow    the long sweeps
# make bench        times guestprof beside qemu-user and native code; try ARGS=--help
# make accuracy     verifies the walkers over the compiler matrix; ARGS is a pattern of runs
# make fuzz         runs each parser under libFuzzer for ten minutes; try ARGS=--help
# make lint         every language's linters; ARGS names files
#
# UNICORN=system and SANITIZE=address or thread each build in a folder of their own under build/.

BUILD ?= build$(if $(filter system,$(UNICORN)),/system)$(SANITIZE:%=/%)
DEPS ?= .deps
CC = gcc
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g)
JOBS ?= $(shell nproc)
# The system's Python, which sees the system's pytest.
PYTHON ?= /usr/bin/python3

# conda-forge's Unicorn if the set-up has fetched it, else the system's.
PKG_CONFIG := pkg-config
RUN_PATH_OPTION := -Wl,-rpath,
ifneq ($(UNICORN),system)
ifneq ($(wildcard $(DEPS)/lib/pkgconfig/unicorn.pc),)
PKG_CONFIG := PKG_CONFIG_PATH='$(abspath $(DEPS))/lib/pkgconfig' pkg-config
RUN_PATH := $(RUN_PATH_OPTION)'$(abspath $(DEPS))/lib'
endif
endif

PACKAGES := libdw libelf libprotobuf-c libzstd capstone unicorn
PACKAGE_FLAGS := $(shell for package in $(PACKAGES); do \
    $(PKG_CONFIG) --cflags $$package 2>/dev/null; done)
ALL_CPPFLAGS := $(CPPFLAGS) -D_GNU_SOURCE -I. -Iinclude -isystem $(BUILD)/generated \
    $(patsubst -I%,-isystem %,$(PACKAGE_FLAGS))
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -ldeflate -liberty -lm \
    $(RUN_PATH) $(LDLIBS)

SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_fuzzer := $(SANITIZE_address) -fsanitize=fuzzer-no-link
SANITIZE_thread := -fsanitize=thread
ALL_CFLAGS := -std=gnu23 -Wall -Wextra $(if $(WERROR),-Werror) -fPIC -fvisibility=hidden -pthread \
    $(SANITIZE_$(SANITIZE)) $(CFLAGS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(1)))
LIBRARY_OBJECTS := $(call objects,$(shell find base arch loader emu profiler -name '*.c')) \
    $(BUILD)/generated/pprof.pb-c.o
CLI_OBJECTS := $(call objects,$(wildcard cli/*.c))
UNIT_OBJECTS := $(call objects,$(wildcard tests/unit/*.c))
EMBEDDER_OBJECTS := $(call objects,$(wildcard tests/embedder/*.c))
FUZZ_OBJECTS := $(call objects,$(wildcard tests/fuzz/*.c))
UNIT_TESTS := $(basename $(filter $(BUILD)/tests/unit/test_%,$(UNIT_OBJECTS)))
UNIT_HELPERS := $(filter-out $(UNIT_TESTS:=.o),$(UNIT_OBJECTS))

.PHONY: all setup demo test test-slow check check-unit check-e2e bench bench-walk \
    bench-reports bench-limits accuracy fuzz lint clean FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/libguestprof.a $(BUILD)/libguestprof.so $(if $(CLI_OBJECTS),$(BUILD)/guestprof)

# ---- Building ----

SETUP = DEPS='$(DEPS)' CC='$(CC)' CPPFLAGS='$(ALL_CPPFLAGS)' scripts/setup

# Rewrites the target only when its text changes, so that what depends on it is rebuilt just then.
remember = mkdir -p $(@D) && echo "$(1)" | cmp -s - $@ || echo "$(1)" >$@

$(BUILD)/flags: FORCE
	@$(SETUP) check build
	@$(call remember,$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS))

$(BUILD)/link-flags: FORCE
	@$(call remember,$(LDFLAGS) $(LIBRARIES) $(LIBRARY_OBJECTS) $(CLI_OBJECTS))

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: profiler/report/%.proto | $(BUILD)/flags
	@mkdir -p $(@D)
	protoc --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/generated/pprof.pb-c.o: $(BUILD)/generated/pprof.pb-c.c $(BUILD)/flags
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/profiler/report/pprof.o check-style: $(BUILD)/generated/pprof.pb-c.h

# Packing its stores into vectors makes the loads that follow them wait.
$(BUILD)/profiler/exact/blocks.o: private ALL_CFLAGS += -fno-tree-slp-vectorize

# The cache of translated code is keyed by the sources of all that shapes that code.
TRANSLATOR_SOURCES := $(sort $(wildcard emu/aot/* emu/observer.h emu/shortcut.h arch/*.[ch] arch/*/lift* arch/*/registers.h \
    arch/*/arch.c arch/arm_shared/*))
$(BUILD)/emu/aot/cache.o: $(TRANSLATOR_SOURCES)
$(BUILD)/emu/aot/cache.o: private ALL_CPPFLAGS += \
    -DGP_TRANSLATOR_VERSION=$$(cat $(TRANSLATOR_SOURCES) | sha256sum | cut -c-32)

# And so are the analyses of code that the walker keeps there.
ANALYSIS_SOURCES := $(sort $(wildcard profiler/walk/*.[ch] profiler/walk/code/* loader/* arch/*.[ch] \
    arch/*/lift* arch/*/registers.h arch/*/arch.c arch/*/frames.c arch/*/calls.c arch/arm_shared/*))
$(BUILD)/profiler/walk/code/memo.o: $(ANALYSIS_SOURCES)
$(BUILD)/profiler/walk/code/memo.o: private ALL_CPPFLAGS += \
    -DGP_ANALYSIS_VERSION=$$(cat $(ANALYSIS_SOURCES) | sha256sum | cut -c-32)

$(BUILD)/libguestprof.a: $(LIBRARY_OBJECTS) $(BUILD)/link-flags
	@rm -f $@
	$(AR) rcs $@ $(LIBRARY_OBJECTS)

VERSION := $(shell sed -n 's/^.define GP_VERSION "\(.*\)"/\1/p' include/guestprof/guestprof.h)
# Until 1.0, each minor version has its own ABI.
SONAME := libguestprof.so.$(basename $(VERSION))
LINK_SHARED = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--exclude-libs,ALL \
    $(LIBRARY_OBJECTS)

$(BUILD)/libguestprof.so: $(LIBRARY_OBJECTS) $(BUILD)/link-flags
	$(LINK_SHARED) -o $@ $(LIBRARIES)
	@ln -sf $(@F) $(@D)/$(SONAME)

$(BUILD)/guestprof: $(CLI_OBJECTS) $(BUILD)/libguestprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/bench/walk $(BUILD)/bench/library: %: %.o $(BUILD)/libguestprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# For tests/unit/allocations.c.
WRAPPED := malloc calloc realloc reallocarray aligned_alloc strdup strndup

$(UNIT_TESTS): %: %.o $(UNIT_HELPERS) $(BUILD)/libguestprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(WRAPPED:%=-Wl,--wrap=%) -lcmocka $(LIBRARIES)

$(BUILD)/embedder: $(EMBEDDER_OBJECTS) $(BUILD)/libguestprof.so
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,-rpath,'$$ORIGIN' -lcmocka $(LIBRARIES)

# libFuzzer brings a main() of its own.
$(BUILD)/fuzz: $(filter-out $(if $(filter fuzzer,$(SANITIZE)),%/replay.o),$(FUZZ_OBJECTS)) \
    $(BUILD)/libguestprof.a
	$(CC) $(ALL_CFLAGS:%-no-link=%) $(LDFLAGS) -o $@ $^ -ljansson $(LIBRARIES)

-include $(patsubst %.o,%.d,$(LIBRARY_OBJECTS) $(CLI_OBJECTS) $(UNIT_OBJECTS) $(EMBEDDER_OBJECTS) \
    $(FUZZ_OBJECTS))

clean:
	rm -rf $(BUILD)

include packaging/install.mk

# ---- Running ----

HARNESS = GUESTPROF='$(abspath $(BUILD))/guestprof' PYTHONPATH=tests/e2e $(PYTHON)
MARKS ?= not slow

# A second make sees the libraries that the set-up has just installed.
AFRESH = --no-print-directory --silent -j$(JOBS)

setup:
	@$(SETUP) install build

demo:
	@$(SETUP) install build guests
	@echo 'Building $(BUILD)/guestprof'
	@$(MAKE) $(AFRESH) all
	@$(HARNESS) scripts/demo.py

test:
	@$(SETUP) install build guests deb test
	@echo 'Building $(BUILD)/guestprof and the unit tests'
	@$(MAKE) $(AFRESH) check

test-slow:
	@$(MAKE) --no-print-directory test MARKS=slow

bench:
	@$(SETUP) install build guests test
	@$(MAKE) $(AFRESH) all
	@$(HARNESS) bench/bench.py $(ARGS)
	@$(if $(ARGS),true,$(MAKE) --no-print-directory bench-walk bench-reports)

bench-reports: all
	@$(HARNESS) bench/reports.py

bench-limits: all $(BUILD)/bench/library
	@$(HARNESS) bench/limits.py $(ARGS)

bench-walk:
	@$(MAKE) $(AFRESH) $(BUILD)/bench/walk
	@$(HARNESS) bench/walk.py $(BUILD)/bench/walk

accuracy:
	@$(SETUP) install build guests test
	@$(MAKE) $(AFRESH) all
	@$(HARNESS) bench/accuracy.py $(ARGS)

fuzz:
	@$(SETUP) install build guests test fuzz
	@$(MAKE) $(AFRESH) all
	@$(MAKE) $(AFRESH) CC=clang-22 SANITIZE=fuzzer BUILD=$(BUILD)/fuzzer $(BUILD)/fuzzer/fuzz
	@$(MAKE) $(AFRESH) CC=gcc CFLAGS=--coverage BUILD=$(BUILD)/coverage $(BUILD)/coverage/fuzz
	@$(HARNESS) tests/fuzz/run.py $(BUILD)/fuzzer/fuzz $(BUILD)/coverage/fuzz $(ARGS)

lint:
	@$(SETUP) install build guests test lint
	@$(MAKE) $(AFRESH) check-style

# The check targets are the same without the set-up.
.PHONY: check-style $(UNIT_TESTS:=.run)

check: all check-unit
	@$(MAKE) --no-print-directory check-e2e

check-unit: $(UNIT_TESTS:=.run)

$(UNIT_TESTS:=.run): %.run: %
	@timeout 300 $< >$<.log 2>&1 || { cat $<.log; false; }
	@echo "$(notdir $<): $$(grep -c ' OK ]' $<.log) passed"

check-e2e: all $(BUILD)/embedder $(BUILD)/fuzz
	@$(HARNESS) -m pytest -q -ra -n $(JOBS) -m '$(MARKS)' $(ARGS)

check-style:
	@CPPFLAGS='$(ALL_CPPFLAGS)' scripts/lint $(ARGS)
