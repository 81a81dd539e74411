/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_PROBE_H
#define KWATT_PROBE_H

#include "core/reason.h"

/* Nothing checks @function's arguments against the tracepoint's. */
struct kwatt_probe {
	const char *tracepoint;
	void *function;
};

int kwatt_probes_attach(const struct kwatt_probe *probes, size_t count, struct kwatt_reason *why);
void kwatt_probes_detach(const struct kwatt_probe *probes, size_t count);

#endif /* KWATT_PROBE_H */
