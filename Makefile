BUILD ?= build
DEPS ?= .deps
CFLAGS ?= -O2 -g

PKG_CONFIG := PKG_CONFIG_PATH=$(abspath $(DEPS))/lib/pkgconfig pkg-config
PACKAGES := libdw libelf jansson zlib capstone unicorn
CPPFLAGS += -D_GNU_SOURCE -I. -Iinclude $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -fPIC -fvisibility=hidden -pthread $(CFLAGS)
LDLIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm -Wl,-rpath,$(abspath $(DEPS))/lib

LIBRARY_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(shell find base arch loader emu profiler -name '*.c'))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard cli/*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

all: $(BUILD)/libguestprof.a $(if $(CLI_OBJECTS),$(BUILD)/guestprof)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
	@sed -nzE 's/\n +/ /g; p' $< | sed -nE 's|^GP_EMBED\(.*"(.*)".*|$@: \1\n\1:|p' >>$(@:.o=.d)

$(BUILD)/libguestprof.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/guestprof: $(CLI_OBJECTS) $(BUILD)/libguestprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(UNIT_TESTS): %: %.o $(UNIT_HELPERS) $(BUILD)/libguestprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(LDLIBS)

-include $(LIBRARY_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(UNIT_HELPERS:.o=.d)
