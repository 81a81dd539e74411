/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KWATT_PROBE_H
#define KWATT_PROBE_H

#include <linux/ftrace.h>

#include "core/reason.h"

/* Nothing checks @function's arguments against the tracepoint's. */
struct kwatt_probe {
	const char *tracepoint;
	void *function;
};

int kwatt_probes_attach(const struct kwatt_probe *probes, size_t count, struct kwatt_reason *why);
void kwatt_probes_detach(const struct kwatt_probe *probes, size_t count);

struct ftrace_ops;
struct ftrace_regs;

/* A call at the start of one of the kernel's functions. @callback must not lead back to that function. */
struct kwatt_function_hook {
	char name[24];
	void (*callback)(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops, struct ftrace_regs *regs);
#ifdef CONFIG_DYNAMIC_FTRACE
	bool filter_is_set;
	struct ftrace_ops ops;
#endif
};

#ifdef CONFIG_DYNAMIC_FTRACE
int kwatt_function_hook_attach(struct kwatt_function_hook *hook);
void kwatt_function_hook_detach(struct kwatt_function_hook *hook);
void kwatt_function_hook_free(struct kwatt_function_hook *hook);
#else
static inline int kwatt_function_hook_attach(struct kwatt_function_hook *hook) { return -EOPNOTSUPP; }
static inline void kwatt_function_hook_detach(struct kwatt_function_hook *hook) {}
static inline void kwatt_function_hook_free(struct kwatt_function_hook *hook) {}
#endif

#endif /* KWATT_PROBE_H */
