// SPDX-License-Identifier: GPL-2.0-or-later
/* netlink-noise SEED COUNT: sends the module seeded malformed requests, and prints how many it refused. */

#include "guest.h"
#include "kernel/control.h"

/* Lengths and values near the ones that mean something. */
static void put_attribute(struct nl_msg *request, GRand *rand, const guint8 *image, size_t image_bytes)
{
	static const size_t lengths[] = { 0, 1, 4, 4, 4, 8, 8, 79, sizeof(struct kwatt_event), sizeof(struct kwatt_domain), 2000 };
	size_t bytes = lengths[g_rand_int_range(rand, 0, G_N_ELEMENTS(lengths))];
	int type = g_rand_int_range(rand, 0, KWATT_A_MAX + 3);
	guint32 words[2000 / 4 + 2] = { g_rand_int(rand) >> g_rand_int_range(rand, 0, 32) };

	if (g_rand_boolean(rand))
		memcpy(words, image + sizeof(struct kwatt_image), MIN(bytes, image_bytes - sizeof(struct kwatt_image)));
	words[g_rand_int_range(rand, 0, bytes / 4 + 2)] ^= 1U << g_rand_int_range(rand, 0, 32);
	nla_put(request, type, bytes, words);
}

static void put_upload(struct nl_msg *request, GRand *rand, const guint8 *image, size_t bytes)
{
	g_autofree guint32 *words = g_memdup2(image, bytes);

	for (int i = g_rand_int_range(rand, 1, 4); i; i--)
		words[g_rand_int_range(rand, 0, bytes / 4)] = (gint32)g_rand_int(rand) >> g_rand_int_range(rand, 0, 32);
	nla_put_u32(request, KWATT_A_IMAGE_BYTES, bytes);
	nla_put_u32(request, KWATT_A_OFFSET, 0);
	nla_put(request, KWATT_A_CHUNK, bytes, words);
	nla_put_flag(request, KWATT_A_COMMIT);
}

/* Most have attributes that their command's policy lets through. */
static void put_plausible(struct nl_msg *request, int command, GRand *rand, const guint8 *image)
{
	guint32 number = g_rand_int(rand) >> g_rand_int_range(rand, 0, 32);
	struct kwatt_event event;

	memcpy(&event, image + sizeof(struct kwatt_image), sizeof(event));
	((guint32 *)&event)[g_rand_int_range(rand, 0, sizeof(event) / 4)] = number;
	if (command == KWATT_CMD_SUBSCRIBE)
		nla_put(request, KWATT_A_EVENTS, sizeof(event), &event);
	if (command == KWATT_CMD_PIN) {
		nla_put_u32(request, KWATT_A_CPU, number % 9);
		nla_put_u32(request, KWATT_A_KHZ, number);
	}
	if (command == KWATT_CMD_CAP) {
		nla_put_u64(request, KWATT_A_CAP_UW, (guint64)number << g_rand_int_range(rand, 0, 33));
		nla_put_flag(request, KWATT_A_FORCE);
	}
}

int main(int argc, char **argv)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(argument(argc, argv, 1, 1));
	struct link *link = link_open(nullptr);
	struct kwatt_tables tables;
	GBytes *image = link ? control_read_back(link, &tables, nullptr) : nullptr;
	int refused = 0;

	if (!image)
		errx(1, "no model is running");
	for (int i = 0; i < argument(argc, argv, 2, 1000); i++) {
		int command = g_rand_int_range(rand, 0, KWATT_CMD_CGROUPS + 2), kind = g_rand_int_range(rand, 0, 4);
		struct nl_msg *request = link_request(link, command == KWATT_CMD_UNLOAD && kind ? KWATT_CMD_LOAD : command);

		if (command == KWATT_CMD_LOAD && kind)
			put_upload(request, rand, (void *)tables.image, g_bytes_get_size(image));
		else if (kind)
			put_plausible(request, command, rand, (void *)tables.image);
		for (int count = kind < 2 ? g_rand_int_range(rand, 1, 4) : 0; count; count--)
			put_attribute(request, rand, (void *)tables.image, g_bytes_get_size(image));
		if (!g_rand_int_range(rand, 0, 8))
			nlmsg_hdr(request)->nlmsg_len -= g_rand_int_range(rand, 0, 4);
		if (command == KWATT_CMD_CGROUPS)
			nlmsg_hdr(request)->nlmsg_flags |= NLM_F_DUMP;
		refused += !link_call(link, request, nullptr);
		if (i % 16 == 0) {
			link_close(link);
			link = link_open(nullptr);
		}
	}
	printf("%d\n", refused);
	return 0;
}
