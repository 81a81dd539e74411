/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The generic netlink family. docs/reference/interfaces.md describes each command. */
#ifndef _UAPI_KWATT_NETLINK_H
#define _UAPI_KWATT_NETLINK_H

#define KWATT_GENL_NAME		"kwatt"
#define KWATT_GENL_VERSION	1

#define KWATT_CHUNK_BYTES	16384
#define KWATT_MAX_CGROUPS	4096
#define KWATT_MAX_PROCESSES	8192
#define KWATT_MAX_ENDED		256
#define KWATT_ENDED_PATH_BYTES	384

#define KWATT_MIN_CAP_WINDOW_MS	200
#define KWATT_MAX_CAP_WINDOW_MS	10000
#define KWATT_MAX_GUARD_PPM	500000

enum kwatt_cap_state {
	KWATT_CAP_OFF,
	KWATT_CAP_WAITING,	/* the load fits as it is */
	KWATT_CAP_LIMITING,
	KWATT_CAP_BLIND,	/* no estimate: limited for the model's worst case */
};

enum kwatt_command {
	KWATT_CMD_UNSPEC,
	KWATT_CMD_LOAD,		/* IMAGE_BYTES, OFFSET, CHUNK, and COMMIT on the last */
	KWATT_CMD_READ,		/* OFFSET -> IMAGE_BYTES, GENERATION, CHUNK */
	KWATT_CMD_UNLOAD,
	KWATT_CMD_STATUS,
	KWATT_CMD_SUBSCRIBE,	/* optional EVENTS, GRID_KHZ, WINDOW_MS, DOMAINS, TIMED, YIELDS; or CAP_EVENTS */
	KWATT_CMD_WINDOW,	/* from the kernel to each subscriber */
	KWATT_CMD_PIN,		/* CPU, KHZ: until 0 kHz, or the socket closes */
	KWATT_CMD_CAP,		/* CAP_UW (0 removes it); optional GUARD_PPM, CAP_WINDOW_MS, FORCE */
	KWATT_CMD_CAP_EVENT,	/* from the kernel: the cap's part of STATUS */
	KWATT_CMD_ATTRIBUTE,	/* optional PROCESSES; until the socket closes; its CGROUPS then run up to now */
	KWATT_CMD_CGROUPS,	/* optional ENDED; dump: LENGTH, END_NS, ENERGY, SHARED and OTHER_UJ; then each cgroup */
	KWATT_CMD_DISPLACED,	/* from the kernel: a recording that YIELDS has ended */
	KWATT_CMD_LAP,		/* -> LENGTH, BUSY_NS, ENERGY, DYNAMIC, SLOPES_UJ and EVENT_ID, since this socket's last */
};

enum kwatt_attribute {
	KWATT_A_UNSPEC,
	KWATT_A_PAD,
	KWATT_A_IMAGE_BYTES,		/* u32 */
	KWATT_A_OFFSET,			/* u32 */
	KWATT_A_CHUNK,			/* binary */
	KWATT_A_COMMIT,			/* flag */
	KWATT_A_GENERATION,		/* u32: changes with each load */
	KWATT_A_EVENTS,			/* struct kwatt_event[] */
	KWATT_A_GRID_KHZ,		/* u32[] */
	KWATT_A_WINDOW_MS,		/* u32 */
	KWATT_A_NO_DATA,		/* string: why there is no reading */
	KWATT_A_MODEL_NAME,		/* string */
	KWATT_A_MODEL_ORIGIN,		/* string */
	KWATT_A_ERROR_PPM,		/* u32: absent if uncalibrated */
	KWATT_A_TICK_HOOK,		/* string */
	KWATT_A_FREQUENCY_SOURCE,	/* string */
	KWATT_A_UNCOVERED_CPUS,		/* u32: online, and in none of the domains */
	KWATT_A_ISOLATED_CPUS,		/* u32 */
	KWATT_A_ISOLATED_PPM,		/* u32: share of energy from their busy time */
	KWATT_A_OUT_OF_RANGE_PPM,	/* u32: share of time */
	KWATT_A_POWER_UW,		/* u64 */
	KWATT_A_ENERGY_UJ,		/* u64 */
	KWATT_A_COMPONENT,		/* nest, repeated: NAME, POWER_UW, ENERGY_UJ */
	KWATT_A_NAME,			/* string */
	KWATT_A_SEQUENCE,		/* u32: a gap means that windows were lost */
	KWATT_A_LENGTH_NS,		/* u64 */
	KWATT_A_ROW,			/* nest, repeated: the attributes below, and NAME */
	KWATT_A_KHZ,			/* u32: 0 if unknown */
	KWATT_A_SHARE_PPM,		/* u32 */
	KWATT_A_SPAN_NS,		/* u64: divide COUNTS by this for rates */
	KWATT_A_UTIL_PPM,		/* u32 */
	KWATT_A_ISOLATED_UTIL_PPM,	/* u32: absent with no isolated CPU */
	KWATT_A_COUNTS,			/* u64[], one for each of EVENTS */
	KWATT_A_DOMAINS,		/* struct kwatt_domain[] */
	KWATT_A_END_NS,			/* u64: a window's, on CLOCK_MONOTONIC */
	KWATT_A_CPU,			/* u32 */
	KWATT_A_MODEL_HARDWARE,		/* string */
	KWATT_A_METER_SCOPE,		/* string */
	KWATT_A_OTHER_HARDWARE,		/* flag */
	KWATT_A_CAP_UW,			/* u64 */
	KWATT_A_GUARD_PPM,		/* u32 */
	KWATT_A_CAP_WINDOW_MS,		/* u32 */
	KWATT_A_FORCE,			/* flag */
	KWATT_A_CAP_STATE,		/* u32: enum kwatt_cap_state */
	KWATT_A_LIMIT_KHZ,		/* u32: the highest ceiling, or 0 */
	KWATT_A_IDLE_PPM,		/* u32: the share of time that is forced idle */
	KWATT_A_THROTTLED_MS,		/* u64 */
	KWATT_A_OVER_MS,		/* u64 */
	KWATT_A_CAP_EVENTS,		/* flag: those, and no windows */
	KWATT_A_SHARED_UJ,		/* u64 */
	KWATT_A_OTHER_UJ,		/* u64 */
	KWATT_A_CGROUP_ID,		/* u64, with its path in NAME, and ENERGY_UJ */
	KWATT_A_BUSY_SHARE_PPM,		/* u32: a row's share of the busy time, less the time that all CPUs idle */
	KWATT_A_BUSY_SPAN_NS,		/* u64: as SPAN_NS, for that share */
	KWATT_A_BUSY_UTIL_PPM,		/* u32: as UTIL_PPM, over that span */
	KWATT_A_TIMED,			/* flag: a recording that also wants the next two */
	KWATT_A_SAMPLING_PPM,		/* u32: the most of a CPU that sampling took on the tick */
	KWATT_A_WORK_NS,		/* u64: what ending the window took */
	KWATT_A_MODEL_HASH,		/* u32: the same for the same image */
	KWATT_A_BAND_PPM,		/* u32: in place of ERROR_PPM, for a guessed model */
	KWATT_A_LATELY_OUT_OF_RANGE_PPM,	/* u32: as OUT_OF_RANGE_PPM, of hwmon's last mean */
	KWATT_A_YIELDS,			/* flag: a recording that ends when anyone else records, loads or unloads */
	KWATT_A_PROCESSES,		/* flag: this socket's CGROUPS also list processes */
	KWATT_A_PROCESS_ID,		/* u64: of an account, with PID, UID, NAME and ENERGY_UJ */
	KWATT_A_PID,			/* u32 */
	KWATT_A_UID,			/* u32 */
	KWATT_A_ENDED,			/* flag: list the cgroups that were lately removed; or, this line is one */
	KWATT_A_BUSY_NS,		/* u64: of all CPUs */
	KWATT_A_DYNAMIC_UJ,		/* u64: the energy above idle */
	KWATT_A_SLOPES_UJ,		/* u64: the same, as the tracepoint kwatt_energy counts it */
	KWATT_A_EVENT_ID,		/* u32: that tracepoint's, for perf_event_open(), or 0 */
	__KWATT_A_END,
	KWATT_A_MAX = __KWATT_A_END - 1
};

#endif /* _UAPI_KWATT_NETLINK_H */
