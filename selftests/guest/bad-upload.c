// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bad-upload FAULT: uploads the running model again with one thing wrong, which
 * the tool never would. It prints the kernel's reason, and fails if there is none.
 */

#include "guest.h"
#include "kernel/control.h"

static void send_chunk(struct link *link, u32 stated_bytes, u32 offset, const void *data, u32 bytes,
		       bool commit, int stray_attribute)
{
	struct nl_msg *request = link_request(link, KWATT_CMD_LOAD);
	GError *refusal = nullptr;

	nla_put_u32(request, KWATT_A_IMAGE_BYTES, stated_bytes);
	nla_put_u32(request, KWATT_A_OFFSET, offset);
	nla_put(request, KWATT_A_CHUNK, bytes, data + offset);
	if (commit)
		nla_put_flag(request, KWATT_A_COMMIT);
	if (stray_attribute)
		nla_put_u32(request, stray_attribute, 0);
	if (link_call(link, request, &refusal))
		return;
	puts(refusal->message);
	exit(0);
}

static void damage(const char *fault, const struct kwatt_tables *m)
{
	if (!strcmp(fault, "overflowing-term"))
		((struct kwatt_term *)m->terms)->shift = 0;
	if (!strcmp(fault, "overflowing-intercept"))
		((struct kwatt_region *)m->regions)->intercept = G_MAXINT64;
	if (!strcmp(fault, "too-many-regions"))
		((struct kwatt_pstate *)m->pstates)->regions.count = KWATT_MAX_REGIONS + 1;
	if (!strcmp(fault, "unknown-feature"))
		((struct kwatt_term *)m->terms)->factor[0].feature = KWATT_MAX_FEATURES;
	if (!strcmp(fault, "wrong-version"))
		((struct kwatt_image *)m->image)->magic++;
}

int main(int argc, char **argv)
{
	const char *fault = argc > 1 ? argv[1] : "";
	struct link *link = link_open(nullptr);
	struct kwatt_tables tables;
	GBytes *image = link ? control_read_back(link, &tables, nullptr) : nullptr;
	u32 bytes, stated_bytes;

	if (!image)
		errx(1, "no model is running");
	stated_bytes = g_bytes_get_size(image);
	bytes = stated_bytes;
	damage(fault, &tables);
	if (!strcmp(fault, "truncated-upload"))
		bytes -= 8;
	if (!strcmp(fault, "truncated-image"))
		stated_bytes = bytes -= 8;
	if (!strcmp(fault, "oversized"))
		stated_bytes = KWATT_MAX_IMAGE_BYTES + 1;
	if (!strcmp(fault, "overlong"))
		stated_bytes -= 8;

	send_chunk(link, stated_bytes, 0, tables.image, 64, false, 0);
	if (!strcmp(fault, "abandoned"))
		return 0;
	send_chunk(link, stated_bytes, strcmp(fault, "gap") ? 64 : 72, tables.image,
		   bytes - (strcmp(fault, "gap") ? 64 : 72), true,
		   strcmp(fault, "stray-attribute") ? 0 : KWATT_A_WINDOW_MS);
	errx(1, "the kernel accepted it");
}
