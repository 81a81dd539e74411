// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the disks do, counted as their requests complete. A module cannot list
 * disks, and this way it holds on to none, so they may come and go.
 *
 * Each transfer counts once, on the disk that does it. Most stacked devices
 * (RAID, LVM, encryption) have no requests of their own, and those that do (loop,
 * multipath) say that they are stacking.
 */

#include <linux/blk-mq.h>
#include <uapi/kwatt_image.h>

#include "core/probe.h"
#include "os/disk.h"

/* Disks whose sequence numbers are this far apart share a slot, and their overlap is lost. */
#define NR_DISK_SLOTS	256
/* A busy disk's slot is written no more often than this, so that CPUs do not fight over it. */
#define BUSY_STEP_NS	(50 * NSEC_PER_USEC)

struct disk_counts {
	u64 requests[2];	/* by READ and WRITE */
	u64 merges[2];
	u64 bytes[2];
	u64 ns[2];
	u64 busy_ns;
};

static DEFINE_PER_CPU(struct disk_counts, counts);
static atomic64_t busy_until_ns[NR_DISK_SLOTS];
static unsigned int users;

static bool is_transfer(const struct request_queue *queue, enum req_op op)
{
	return (op == REQ_OP_READ || op == REQ_OP_WRITE || op == REQ_OP_ZONE_APPEND) &&
	       queue->disk && queue->tag_set && !(queue->tag_set->flags & BLK_MQ_F_STACKING);
}

/* A disk is busy while it has a request, so only what no earlier request covered is new. */
static void book_busy(const struct gendisk *disk, s64 from_ns, s64 now_ns)
{
	atomic64_t *until_ns = &busy_until_ns[disk->diskseq % NR_DISK_SLOTS];
	s64 booked_ns = atomic64_read(until_ns);

	if (now_ns - booked_ns >= BUSY_STEP_NS && atomic64_try_cmpxchg(until_ns, &booked_ns, now_ns))
		this_cpu_add(counts.busy_ns, now_ns - max(from_ns, booked_ns));
}

static void on_complete(void *data, struct request *request, blk_status_t error, unsigned int bytes)
{
	int direction = rq_data_dir(request);
	u64 now_ns;

	if (!is_transfer(request->q, req_op(request)))
		return;
	this_cpu_add(counts.bytes[direction], bytes);
	/* A request may complete in parts, and one that flushes completes again at the end. */
	if (bytes < blk_rq_bytes(request) || (request->rq_flags & RQF_FLUSH_SEQ))
		return;
	this_cpu_inc(counts.requests[direction]);

	now_ns = ktime_get_ns();
	/* With the disk's iostats off, it has no start. */
	if (request->start_time_ns && request->start_time_ns < now_ns) {
		this_cpu_add(counts.ns[direction], now_ns - request->start_time_ns);
		book_busy(request->q->disk, request->start_time_ns, now_ns);
	}
}

static void on_request_merge(void *data, struct request *request)
{
	if (is_transfer(request->q, req_op(request)))
		this_cpu_inc(counts.merges[rq_data_dir(request)]);
}

static void on_bio_merge(void *data, struct bio *bio)
{
	if (is_transfer(bdev_get_queue(bio->bi_bdev), bio_op(bio)))
		this_cpu_inc(counts.merges[bio_data_dir(bio)]);
}

static const struct kwatt_probe probes[] = {
	{ "block_rq_complete", on_complete },
	{ "block_rq_merge", on_request_merge },
	{ "block_bio_backmerge", on_bio_merge },
	{ "block_bio_frontmerge", on_bio_merge },
};

int kwatt_disk_open(struct kwatt_reason *why)
{
	int err = users ? 0 : kwatt_probes_attach(probes, ARRAY_SIZE(probes), why);

	users += !err;
	return err;
}

void kwatt_disk_close(void)
{
	if (!--users)
		kwatt_probes_detach(probes, ARRAY_SIZE(probes));
}

void kwatt_disk_read(u64 *totals)
{
	struct disk_counts sum = {};
	int cpu;

	for_each_possible_cpu(cpu) {
		for (size_t i = 0; i < sizeof(sum) / sizeof(u64); i++)
			((u64 *)&sum)[i] += READ_ONCE(((u64 *)per_cpu_ptr(&counts, cpu))[i]);
	}
	for (int direction = READ; direction <= WRITE; direction++) {
		totals[KWATT_OS_DISK_READS + direction] = sum.requests[direction];
		totals[KWATT_OS_DISK_READS_MERGED + direction] = sum.merges[direction];
		totals[KWATT_OS_DISK_READ_BYTES + direction] = sum.bytes[direction];
		totals[KWATT_OS_DISK_SECTORS_READ + direction] = sum.bytes[direction] >> SECTOR_SHIFT;
		totals[KWATT_OS_DISK_READ_MS + direction] = sum.ns[direction];
	}
	totals[KWATT_OS_DISK_BUSY_MS] = sum.busy_ns;
	totals[KWATT_OS_DISK_QUEUE_MS] = sum.ns[READ] + sum.ns[WRITE];
}
