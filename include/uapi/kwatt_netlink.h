/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/* The generic netlink family. docs/interfaces.md describes each command. */
#ifndef _UAPI_KWATT_NETLINK_H
#define _UAPI_KWATT_NETLINK_H

#define KWATT_GENL_NAME		"kwatt"
#define KWATT_GENL_VERSION	1

#define KWATT_CHUNK_BYTES	16384

enum kwatt_command {
	KWATT_CMD_UNSPEC,
	KWATT_CMD_LOAD,		/* IMAGE_BYTES, OFFSET, CHUNK, and COMMIT on the last */
	KWATT_CMD_READ,		/* OFFSET -> IMAGE_BYTES, GENERATION, CHUNK */
	KWATT_CMD_UNLOAD,
	KWATT_CMD_STATUS,
	KWATT_CMD_SUBSCRIBE,	/* optional EVENTS, GRID_KHZ, WINDOW_MS, DOMAINS */
	KWATT_CMD_WINDOW,	/* from the kernel to each subscriber */
	KWATT_CMD_PIN,		/* CPU, KHZ: until 0 kHz, or the socket closes */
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
	__KWATT_A_END,
	KWATT_A_MAX = __KWATT_A_END - 1
};

#endif /* _UAPI_KWATT_NETLINK_H */
