# SPDX-License-Identifier: GPL-2.0-only
obj-m := kwatt.o
kwatt-y := $(addprefix kmod/, main.o counter.o cpu.o estimate.o hooks.o hwmon.o ledger.o \
	model.o netlink.o plan.o sampler.o stream.o sysfs.o tally.o)
ccflags-y := -I$(src)/include -I$(src)/kmod
