/* The ring to the daemon, and how a path is written into a record in it. */
#pragma once

#include "bpf/path.h"

#define NAME_SIZE 256

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, EVENT_RING_SIZE);
} events SEC(".maps") __weak;

struct path_writer {
	struct path_cursor cursor;
	__u32 len;
	__u32 step;
	void *record;
};

static __always_inline void path_writer_blur(struct path_writer *writer)
{
	state_blur(writer, __builtin_offsetof(struct path_writer, record));
}

/*
 * The verifier bounds the offset and the size separately, and sees room for both at their largest
 * because other fields follow. The size that is really passed stays within the field.
 */
static __always_inline long path_append_step(struct path_writer *writer, char *field,
					     __u32 capacity)
{
	__u64 len, room;
	const void *name = NULL;
	struct dentry *dentry = writer->cursor.dentry;
	enum path_step step = path_step(&writer->cursor, &name);
	long size;

	/* A memfd has a name and no parent. */
	if (step == STEP_OUTSIDE && !writer->len && writer->cursor.mount &&
	    dentry != READ((struct vfsmount *)OPAQUE(writer->cursor.mount), mnt_root))
		name = READ(dentry, d_name.name);
	if (!name) {
		writer->step = step;
		return step != STEP_MOUNT;
	}

	len = OPAQUE(writer->len);
	if (len >= capacity)
		return 1;
	room = OPAQUE(capacity - len);
	if (room > NAME_SIZE)
		room = NAME_SIZE;
	size = bpf_probe_read_kernel_str(field + len, room, name);
	if (size <= 0 || (size == (long)room && room < NAME_SIZE))
		return 1;
	writer->len = len + size;
	writer->step = step;
	return step != STEP_NAME;
}

static __always_inline long path_append(struct path_writer *writer, char *field, __u32 capacity)
{
	long stop = path_append_step(writer, field, capacity);

	path_writer_blur(writer);
	return stop;
}
