// SPDX-License-Identifier: GPL-2.0-only
/* Attaching to the kernel's tracepoints and functions by name, as a module must for most of them. */

#include <linux/tracepoint.h>

#include "core/probe.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void match(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

static struct tracepoint *find(const struct kwatt_probe *probe)
{
	struct search search = { .name = probe->tracepoint };

	for_each_kernel_tracepoint(match, &search);
	return search.found;
}

/* All of them, or none. */
int kwatt_probes_attach(const struct kwatt_probe *probes, size_t count, struct kwatt_reason *why)
{
	for (size_t i = 0; i < count; i++) {
		struct tracepoint *tracepoint = find(&probes[i]);
		int err = tracepoint ? tracepoint_probe_register(tracepoint, probes[i].function, NULL) : -ENOENT;

		if (err) {
			kwatt_probes_detach(probes, i);
			return kwatt_refuse(why, err, "cannot hook %s (kwatt needs CONFIG_TRACEPOINTS): %pe",
					    probes[i].tracepoint, ERR_PTR(err));
		}
	}
	return 0;
}

/* On return, none is still running. */
void kwatt_probes_detach(const struct kwatt_probe *probes, size_t count)
{
	while (count--)
		tracepoint_probe_unregister(find(&probes[count]), probes[count].function, NULL);
	tracepoint_synchronize_unregister();
}

#ifdef CONFIG_DYNAMIC_FTRACE
/* With no filter, every function in the kernel would be hooked. */
int kwatt_function_hook_attach(struct kwatt_function_hook *hook)
{
	if (!hook->filter_is_set) {
		hook->ops.func = hook->callback;
		hook->ops.flags |= FTRACE_OPS_FL_PERMANENT;
		hook->filter_is_set = !ftrace_set_filter(&hook->ops, (unsigned char *)hook->name, strlen(hook->name), true);
	}
	return hook->filter_is_set ? register_ftrace_function(&hook->ops) : -ENOENT;
}

void kwatt_function_hook_detach(struct kwatt_function_hook *hook)
{
	unregister_ftrace_function(&hook->ops);
}

/* Only once: some kernels leave the freed filter's address behind. */
void kwatt_function_hook_free(struct kwatt_function_hook *hook)
{
	ftrace_free_filter(&hook->ops);
}
#endif
