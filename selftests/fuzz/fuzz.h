/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the libFuzzer targets share. */
#ifndef KWATT_FUZZ_H
#define KWATT_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fail.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);
size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned int seed);

/* The path of a file that holds just @data, until the next call. */
static inline char *as_file(const uint8_t *data, size_t bytes)
{
	static char path[32];
	static int file;

	if (!file) {
		file = memfd_create("input", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	}
	g_assert(!ftruncate(file, 0) && pwrite(file, data, bytes, 0) == (ssize_t)bytes);
	return path;
}

#endif /* KWATT_FUZZ_H */
