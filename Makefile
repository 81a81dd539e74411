# SPDX-License-Identifier: GPL-2.0-or-later
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
VERSION := $(shell cat VERSION)

PACKAGES := glib-2.0 jansson libnl-genl-3.0 ncursesw
PKG_CONFIG := pkg-config
# scripts/vm cross-builds with clang, for the GNU triplet TARGET.
ifdef SYSROOT
LIBDIR := $(SYSROOT)/usr/lib/$(TARGET)
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(LIBDIR)/pkgconfig pkg-config
CROSS_CFLAGS := --target=$(TARGET) --sysroot=$(SYSROOT)
CROSS_LIBS := -L$(LIBDIR)/blis-serial -Wl,-rpath-link=$(LIBDIR):$(subst /usr/lib/,/lib/,$(LIBDIR))
endif

# BLIS has no pkg-config file. These are the places of its cblas.h on Debian, and elsewhere.
BLIS_CFLAGS := $(addprefix -isystem $(SYSROOT)/usr/include/,$(or $(TARGET),$(shell uname -m)-linux-gnu)/blis-serial blis)

# Warnings are errors only with WERROR=1, as in make lint: a newer compiler must not break a user's build.
ALL_CFLAGS = -std=gnu23 -D_GNU_SOURCE -Wall -Wextra $(if $(WERROR),-Werror) -fopenmp -fno-math-errno -fno-trapping-math \
	-DKWATT_VERSION='"$(VERSION)"' -Iinclude -Iuser $(BLIS_CFLAGS) $(CROSS_CFLAGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(CPPFLAGS) $(CFLAGS)
# GCC's OpenMP runtime is linked in, so that the tool runs where that compiler is not installed.
STATIC_OPENMP = $(if $(findstring clang,$(CC)),,$(wildcard $(shell $(CC) -print-file-name=libgomp.a)))
LIBS = -Wl,--as-needed $(STATIC_OPENMP) $(CROSS_LIBS) $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lblis -lpfm -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
programs = $(patsubst %.c,$(BUILD)/$(1)/%,$(notdir $(wildcard $(2))))
LIBRARY_SOURCES := $(filter-out user/main.c user/cmd/%,$(wildcard user/*.c user/*/*.c))
GUEST_PROGRAMS := $(call programs,guest,selftests/guest/*.c)
UNIT_TESTS := $(call programs,unit,selftests/unit/*.c)

.PHONY: user module run install uninstall deb check check-long check-extra lint bench clean guest-programs test-programs fuzzers compiler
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
	@selftests/run $(if $(TESTS),'$(TESTS)')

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
		$$(find kmod -name '*.o' -o -name '.*.cmd' -o -name '.*.o.d')

guest-programs: $(BUILD)/kwatt $(GUEST_PROGRAMS)
test-programs: guest-programs $(UNIT_TESTS) $(call programs,bench,selftests/bench/*.c) $(BUILD)/fit-guess

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
fuzzers:
	@$(MAKE) -s BUILD=build/fuzzing CC=clang-22 CFLAGS='-O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link' \
		LDFLAGS=-fsanitize=fuzzer $(patsubst selftests/%.c,build/fuzzing/%,$(wildcard selftests/fuzz/*.c))

$(BUILD)/obj/selftests/unit/evaluator.o $(BUILD)/unit/evaluator: private CFLAGS += -fsanitize=undefined \
	$(if $(SYSROOT),-fsanitize-trap=all,-fno-sanitize-recover=all)

$(BUILD)/obj/selftests/unit/control.o $(BUILD)/obj/selftests/unit/clock.o: private CPPFLAGS += -Ikmod

define link
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
endef

$(BUILD)/kwatt: $(call objects,user/main.c $(wildcard user/cmd/*.c)) $(BUILD)/libkwatt.a
	$(link)

$(GUEST_PROGRAMS) $(UNIT_TESTS) $(call programs,bench,selftests/bench/*.c) $(call programs,fuzz,selftests/fuzz/*.c): \
		$(BUILD)/%: $(BUILD)/obj/selftests/%.o $(BUILD)/libkwatt.a
	$(link)

$(BUILD)/fit-guess: $(BUILD)/obj/scripts/fit-guess.o $(BUILD)/libkwatt.a
	$(link)

$(BUILD)/libkwatt.a: $(call objects,$(LIBRARY_SOURCES))
	rm -f $@
	$(AR) rcs $@ $^

compiler:
	@printf '#if __GNUC__ < 16 && __clang_major__ < 22\n#error\n#endif\n' | $(CC) -E - >/dev/null 2>&1 || \
		{ echo "kwatt needs GCC 16 or later, and $(CC) is $$($(CC) -dumpversion): name a newer one with CC=" >&2; exit 1; }

$(BUILD)/obj/%.o: %.c Makefile VERSION | compiler
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
