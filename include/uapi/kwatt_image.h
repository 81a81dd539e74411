/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * A model in the fixed-point form that the kernel evaluates in place.
 *
 * An image is struct kwatt_image followed by its tables, in the order of enum
 * kwatt_table and with no gaps. Numbers are in the machine's byte order, and
 * text is printable ASCII that ends in a NUL. docs/reference/model.md has the formula.
 */
#ifndef _UAPI_KWATT_IMAGE_H
#define _UAPI_KWATT_IMAGE_H

#include <linux/types.h>

#define KWATT_IMAGE_MAGIC	0x3174776b	/* "kwt1" */

#define KWATT_MAX_IMAGE_BYTES	(16U << 20)
#define KWATT_MAX_FEATURES	128
#define KWATT_MAX_COMPONENTS	8
#define KWATT_MAX_PSTATES	64	/* in one component */
#define KWATT_MAX_REGIONS	64	/* in one P-state */
#define KWATT_MAX_TERMS		256	/* in one region */
#define KWATT_MAX_AXES		64	/* in one P-state */
#define KWATT_MAX_LAYERS	256	/* in one component */
#define KWATT_MAX_NODES		(2 * KWATT_MAX_REGIONS - 1)	/* in one layer */
#define KWATT_MAX_KHZ		20000000U
#define KWATT_MAX_UW		100000000000ULL
#define KWATT_MAX_MEMORY	1024
#define KWATT_MIN_WINDOW_MS	20
#define KWATT_MAX_WINDOW_MS	1000

#define KWATT_NAME_BYTES	48
#define KWATT_TEXT_BYTES	160

/* Inputs, knots, gains and coefficients are at most 2^30 in magnitude. */
#define KWATT_INPUT_BITS	30
/* An input times its axis's gain drops this many bits to be a coordinate. */
#define KWATT_AXIS_SHIFT	33
/* A node's gain has this many fractional bits. */
#define KWATT_NODE_BITS		20
/* Terms add up in microwatts with this many fractional bits. */
#define KWATT_SUM_BITS		10
/* With a smaller shift, the sum of a region's terms could overflow. */
#define KWATT_MIN_TERM_SHIFT	10
#define KWATT_MAX_INPUT_SHIFT	200

#define KWATT_PPM		1000000U
#define KWATT_UNCALIBRATED	0xffffffffU

enum kwatt_table {
	KWATT_FEATURES,
	KWATT_DOMAINS,
	KWATT_COMPONENTS,
	KWATT_PSTATES,
	KWATT_REGIONS,
	KWATT_TERMS,
	KWATT_AXES,
	KWATT_LAYERS,	/* struct kwatt_span: each layer's nodes */
	KWATT_NODES,
	KWATT_COORDS,	/* __s32: each region's centroid, a value for each axis */
	KWATT_NR_TABLES
};

#define KWATT_HAS_PROVENANCE	1U	/* that struct follows the last table */
#define KWATT_OTHER_HARDWARE	2U	/* it was loaded by force on another machine */
#define KWATT_GUESSED		4U	/* it is uncalibrated, and @error_ppm is how far off it is likely to be */

struct kwatt_image {
	__u32 magic;
	__u32 window_ms;
	__u32 error_ppm;	/* held-out mean error, or KWATT_UNCALIBRATED */
	__u32 flags;
	__u32 count[KWATT_NR_TABLES];
	char name[KWATT_NAME_BYTES];
	char origin[KWATT_TEXT_BYTES];
};

/* What the model was calibrated on. Either text may be empty. */
struct kwatt_provenance {
	char hardware[KWATT_TEXT_BYTES];
	char meter_scope[KWATT_NAME_BYTES];
};

enum kwatt_source {
	KWATT_SOURCE_NONE,	/* known from traces only: the kernel refuses it */
	KWATT_SOURCE_PERF,	/* a per-CPU perf event, counted each second */
	KWATT_SOURCE_UTIL,	/* busy time, as a percentage of the domain's CPUs */
	KWATT_SOURCE_KHZ,	/* the frequency */
	KWATT_SOURCE_OS,	/* the enum kwatt_os_counter in @type, once a window */
	KWATT_NR_SOURCES
};

/* Rates each second, but for the percentages and three levels. docs/reference/counters.md defines them. */
enum kwatt_os_counter {
	KWATT_OS_USER_PCT,
	KWATT_OS_SYSTEM_PCT,
	KWATT_OS_SOFTIRQ_PCT,
	KWATT_OS_IOWAIT_PCT,
	KWATT_OS_INTERRUPTS,
	KWATT_OS_MAJOR_FAULTS,
	KWATT_OS_PAGE_IN,
	KWATT_OS_PAGE_OUT,
	KWATT_OS_SWAP_IN,
	KWATT_OS_SWAP_OUT,
	KWATT_OS_WRITEBACK_BYTES,
	KWATT_OS_COMMITTED_BYTES,	/* a level */
	KWATT_OS_CACHED_BYTES,		/* a level */
	KWATT_OS_DIRTY_BYTES,		/* a level */
	KWATT_OS_DISK_READS,
	KWATT_OS_DISK_WRITES,
	KWATT_OS_DISK_READS_MERGED,
	KWATT_OS_DISK_WRITES_MERGED,
	KWATT_OS_DISK_READ_BYTES,
	KWATT_OS_DISK_WRITE_BYTES,
	KWATT_OS_DISK_SECTORS_READ,
	KWATT_OS_DISK_SECTORS_WRITTEN,
	KWATT_OS_DISK_READ_MS,
	KWATT_OS_DISK_WRITE_MS,
	KWATT_OS_DISK_BUSY_MS,
	KWATT_OS_DISK_QUEUE_MS,
	KWATT_OS_NET_RX_BYTES,
	KWATT_OS_NET_TX_BYTES,
	KWATT_OS_NET_RX_PACKETS,
	KWATT_OS_NET_TX_PACKETS,
	KWATT_NR_OS_COUNTERS
};

/* In place of a perf type: a raw event, on each CPU's own PMU. On Intel's hybrid CPUs PERF_TYPE_RAW is the big cores'. */
#define KWATT_TYPE_CORE		0xffffffffU

/* Where a feature comes from. @type and @config are perf_event_attr's. */
struct kwatt_event {
	char name[KWATT_NAME_BYTES];
	__u32 source;
	__u32 type;
	__u64 config[3];
};

/*
 * A feature's input is its value times 2^shift, clipped. With a @memory, it is
 * instead a moving average of that over earlier windows, which each window moves
 * by 1 / @memory. So 1 gives the previous window.
 */
struct kwatt_feature {
	struct kwatt_event event;
	__s32 shift;
	__s32 clip_min;
	__s32 clip_max;
	__s32 trained_min;
	__s32 trained_max;
	__u32 memory;
};

/* CPUs whose counts are summed together. Domains share no CPU. */
struct kwatt_domain {
	char name[KWATT_NAME_BYTES];
	char cpus[KWATT_TEXT_BYTES];	/* "0-3,8", or empty for all */
};

/* A run of entries in one of the tables. */
struct kwatt_span {
	__u32 first;
	__u32 count;
};

struct kwatt_component {
	char name[KWATT_NAME_BYTES];
	__u64 min_uw;
	__u64 max_uw;
	struct kwatt_span pstates;	/* by rising frequency */
	struct kwatt_span layers;
	__u32 domain;
	__u32 reserved;
};

struct kwatt_pstate {
	__u64 busy_uw;	/* above idle with all CPUs busy, for CPUs with no counters */
	struct kwatt_span axes;
	struct kwatt_span regions;
	__u32 first_coord;
	__u32 khz;
};

struct kwatt_axis {
	__u32 feature;
	__s32 gain;
};

struct kwatt_region {
	__s64 intercept;	/* microwatts times 2^KWATT_SUM_BITS */
	struct kwatt_span terms;
};

enum kwatt_shape {
	KWATT_ABSENT,	/* second factor only */
	KWATT_PLAIN,	/* input - knot */
	KWATT_ABOVE,	/* max(0, input - knot) */
	KWATT_BELOW,	/* max(0, knot - input) */
	KWATT_ROOT,	/* the square root of max(0, input - knot) * 2^30 */
	KWATT_NR_SHAPES
};

struct kwatt_factor {
	__u16 feature;
	__u16 shape;
	__s32 knot;
};

/* coefficient * factor[0] / 2^shift, times factor[1] / 2^31 if it is present */
struct kwatt_term {
	__s32 coefficient;
	__u32 shift;
	struct kwatt_factor factor[2];
};

/*
 * A layer cuts the inputs into regions by a tree, stored depth first. While
 * input[feature] - gain * input[other] is at most @value, go to the next node,
 * and else @skip nodes on. A node with no @skip is a region: it raises the
 * component's watts by @value parts per million.
 */
struct kwatt_node {
	__s32 value;
	__s32 gain;
	__u8 feature;
	__u8 other;
	__u16 skip;
};

#endif /* _UAPI_KWATT_IMAGE_H */
