# SPDX-License-Identifier: GPL-2.0-or-later
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
VERSION := $(shell cat VERSION)

PACKAGES := glib-2.0 jansson libnl-genl-3.0 ncursesw openblas
PKG_CONFIG := pkg-config
ifdef SYSROOT
LIBDIR := $(SYSROOT)/usr/lib/$(shell $(CC) -dumpmachine)
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(LIBDIR)/pkgconfig:$(LIBDIR)/openblas-openmp/pkgconfig pkg-config
CROSS_CFLAGS := --sysroot=$(SYSROOT) -idirafter $(SYSROOT)/usr/include/$(notdir $(LIBDIR))/openblas-openmp
CROSS_LIBS := -Wl,-rpath-link=$(LIBDIR):$(LIBDIR)/openblas-openmp:$(subst /usr/lib/,/lib/,$(LIBDIR))
endif

ALL_CFLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror -fopenmp -fno-math-errno -fno-trapping-math \
	-DKWATT_VERSION='"$(VERSION)"' -Iinclude -Iuser $(CROSS_CFLAGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(CPPFLAGS) $(CFLAGS)
LIBS = -Wl,--as-needed $(CROSS_LIBS) $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lpfm -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
programs = $(patsubst %.c,$(BUILD)/$(1)/%,$(notdir $(wildcard $(2))))
LIBRARY_SOURCES := $(filter-out user/main.c user/cmd/%,$(wildcard user/*.c user/*/*.c))
GUEST_PROGRAMS := $(call programs,guest,selftests/guest/*.c)
UNIT_TESTS := $(call programs,unit,selftests/unit/*.c)

.PHONY: user module run install uninstall deb check check-long check-extra lint bench clean guest-programs test-programs fuzzers
.SECONDARY:

user:
	@scripts/deps tool
	@$(MAKE) -s -j$$(nproc) $(BUILD)/kwatt

module:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

run:
	@scripts/run $(if $(filter-out 0,$(VM)),--vm)

install: user
	@scripts/deps install
	@scripts/packaging/install '$(DESTDIR)' '$(PREFIX)' $(BUILD)/kwatt

uninstall:
	@scripts/packaging/install --undo '$(DESTDIR)' '$(PREFIX)'

deb:
	@scripts/packaging/deb

check:
	@selftests/run $(TESTS)

check-long:
	@selftests/run --long

check-extra:
	@selftests/run --extra

lint:
	@scripts/lint

bench:
	@selftests/bench/run $(BENCH)

clean:
	rm -rf $(BUILD) kwatt.ko kwatt.o kwatt.mod* Module.symvers modules.order .*.cmd .module-common.o \
		kmod/*.o kmod/.*.cmd

guest-programs: $(BUILD)/kwatt $(GUEST_PROGRAMS)
test-programs: guest-programs $(UNIT_TESTS)

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
fuzzers:
	@$(MAKE) -s BUILD=build/fuzzing CC=clang CFLAGS='-O1 -g -Wno-pass-failed -Wno-unused-variable $(SANITIZE) -fsanitize=fuzzer-no-link' \
		LDFLAGS=-fsanitize=fuzzer $(patsubst selftests/%.c,build/fuzzing/%,$(wildcard selftests/fuzz/*.c))

$(BUILD)/obj/selftests/unit/evaluator.o $(BUILD)/unit/evaluator: private CFLAGS += -fsanitize=undefined -fno-sanitize-recover=all

define link
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
endef

$(BUILD)/kwatt: $(call objects,user/main.c $(wildcard user/cmd/*.c)) $(BUILD)/libkwatt.a
	$(link)

$(GUEST_PROGRAMS) $(UNIT_TESTS) $(call programs,bench,selftests/bench/*.c) $(call programs,fuzz,selftests/fuzz/*.c): \
		$(BUILD)/%: $(BUILD)/obj/selftests/%.o $(BUILD)/libkwatt.a
	$(link)

$(BUILD)/libkwatt.a: $(call objects,$(LIBRARY_SOURCES))
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c Makefile VERSION
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
