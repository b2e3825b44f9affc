/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The ABI of NVIDIA's 535 driver on /dev/nvidiactl and /dev/nvidiaN. Written apart from the
 * guard's own tables on purpose: a mistake in one must not hide the same mistake in the other.
 */
#pragma once

#include <linux/build_bug.h>
#include <linux/stddef.h>
#include <linux/types.h>

#define NV_VERSION "535.261.03"
#define NV_MAJOR 195
#define NV_MINOR_CTL 255
#define NV_MAX_IOCTL_SIZE 16384
#define NV_MAX_GPUS 32
#define NV_NO_GPU_ID 0xffffffff

enum nv_status {
	NV_OK = 0,
	NV_ERR_ILLEGAL_ACTION = 0x16,
	NV_ERR_IN_USE = 0x17,
	NV_ERR_INSERT_DUPLICATE_NAME = 0x19,
	NV_ERR_INSUFFICIENT_RESOURCES = 0x1a,
	NV_ERR_INSUFFICIENT_PERMISSIONS = 0x1b,
	NV_ERR_INVALID_ADDRESS = 0x1e,
	NV_ERR_INVALID_ARGUMENT = 0x1f,
	NV_ERR_INVALID_CLASS = 0x22,
	NV_ERR_INVALID_CLIENT = 0x23,
	NV_ERR_INVALID_LIMIT = 0x2e,
	NV_ERR_INVALID_OBJECT_HANDLE = 0x33,
	NV_ERR_INVALID_OBJECT_PARENT = 0x36,
	NV_ERR_INVALID_PARAMETER = 0x3b,
	NV_ERR_NO_MEMORY = 0x51,
	NV_ERR_NOT_SUPPORTED = 0x56,
	NV_ERR_OBJECT_NOT_FOUND = 0x57,
	NV_ERR_STATE_IN_USE = 0x63,
	NV_ERR_UVM_ADDRESS_IN_USE = 0x68,
};

enum nv_escape {
	NV_ESC_RM_ALLOC_MEMORY = 0x27,
	NV_ESC_RM_ALLOC_OBJECT = 0x28,
	NV_ESC_RM_FREE = 0x29,
	NV_ESC_RM_CONTROL = 0x2a,
	NV_ESC_RM_ALLOC = 0x2b,
	NV_ESC_RM_DUP_OBJECT = 0x34,
	NV_ESC_RM_SHARE = 0x35,
	NV_ESC_RM_I2C_ACCESS = 0x39,
	NV_ESC_RM_IDLE_CHANNELS = 0x41,
	NV_ESC_RM_VID_HEAP_CONTROL = 0x4a,
	NV_ESC_RM_ACCESS_REGISTRY = 0x4d,
	NV_ESC_RM_MAP_MEMORY = 0x4e,
	NV_ESC_RM_UNMAP_MEMORY = 0x4f,
	NV_ESC_RM_GET_EVENT_DATA = 0x52,
	NV_ESC_RM_ALLOC_CONTEXT_DMA2 = 0x54,
	NV_ESC_RM_MAP_MEMORY_DMA = 0x57,
	NV_ESC_RM_UNMAP_MEMORY_DMA = 0x58,
	NV_ESC_RM_BIND_CONTEXT_DMA = 0x59,
	NV_ESC_RM_UPDATE_DEVICE_MAPPING_INFO = 0x5e,
	NV_ESC_RM_NVLOG_CTRL = 0x5f,
	NV_ESC_CARD_INFO = 0xc8,
	NV_ESC_REGISTER_FD = 0xc9,
	NV_ESC_ALLOC_OS_EVENT = 0xce,
	NV_ESC_FREE_OS_EVENT = 0xcf,
	NV_ESC_STATUS_CODE = 0xd1,
	NV_ESC_CHECK_VERSION_STR = 0xd2,
	NV_ESC_IOCTL_XFER_CMD = 0xd3,
	NV_ESC_ATTACH_GPUS_TO_FD = 0xd4,
	NV_ESC_QUERY_DEVICE_INTR = 0xd5,
	NV_ESC_SYS_PARAMS = 0xd6,
	NV_ESC_NUMA_INFO = 0xd7,
	NV_ESC_SET_NUMA_STATUS = 0xd8,
	NV_ESC_EXPORT_TO_DMABUF_FD = 0xd9,
};

/* The classes that code refers to by number. class.c lists them all. */
enum nv_class_id {
	NV01_MEMORY_SYSTEM = 0x3e,
	NV01_MEMORY_LOCAL_PRIVILEGED = 0x3f,
	NV01_MEMORY_LOCAL_USER = 0x40,
	NV01_ROOT_CLIENT = 0x41,
	NV_MEMORY_EXTENDED_USER = 0x42,
	NV01_MEMORY_SYSTEM_OS_DESCRIPTOR = 0x71,
	NV50_MEMORY_VIRTUAL = 0x50a0,
};

struct nv_xfer {
	u32 escape, size;
	u64 pointer;
};

/* NVOS00 */
struct nv_free {
	u32 client, parent, object, status;
};

/* How NVOS02, NVOS05, NVOS21 and NVOS64 begin. */
struct nv_new_object {
	u32 client, parent, object, class;
};

/* NVOS02, and a descriptor */
struct nv_alloc_memory {
	struct nv_new_object new;
	u32 flags;
	u64 address, limit;
	u32 status, padding;
	s32 fd;
};
static_assert(sizeof(struct nv_alloc_memory) == 56 && offsetof(struct nv_alloc_memory, fd) == 48);

/* NVOS05 */
struct nv_alloc_object {
	struct nv_new_object new;
	u32 status;
};

/* NVOS21 */
struct nv_alloc {
	struct nv_new_object new;
	u64 params;
	u32 params_size, status;
};

/* NVOS64 */
struct nv_alloc_with_rights {
	struct nv_new_object new;
	u64 params, rights;
	u32 params_size, flags, status;
};
static_assert(sizeof(struct nv_alloc) == 32 && sizeof(struct nv_alloc_with_rights) == 48);

/* NV_MEMORY_ALLOCATION_PARAMS */
struct nv_memory_params {
	u32 owner, type, flags, width, height, pitch, attr, attr2, format, coverage[2];
	u64 range[2], size, alignment, offset, limit, address;
	u32 tail[4];
};
static_assert(sizeof(struct nv_memory_params) == 120 &&
	      offsetof(struct nv_memory_params, size) == 64);

struct nv_heap_extent {
	u64 size, alignment, offset, limit;
};

/* NVOS32 */
struct nv_heap {
	u32 client, parent, function, va_space, ivc_heap, status;
	u64 total, free;
	union {
		struct {
			u32 owner, memory, type, flags, attr, layout[6];
			struct nv_heap_extent extent;
			u64 addresses[3];
			u32 attr2, tag_offset;
		} by_size;
		struct {
			u32 owner, memory, type, flags, height, pitch, attr, layout[5];
			struct nv_heap_extent extent;
			u64 addresses[3];
			u32 attr2, tag_offset;
		} tiled;
		struct {
			u32 owner, memory, type, flags, attr, layout[4];
			struct nv_heap_extent extent;
			u64 addresses[3];
			u32 attr2, tag_offset;
		} in_range;
		struct {
			u32 memory, type, flags, attr, attr2;
			u64 address, limit;
		} user_pages;
		struct {
			u32 owner, memory, flags;
		} release;
		u8 bytes[144];
	};
};
static_assert(sizeof(struct nv_heap) == 184);
static_assert(offsetof(struct nv_heap, by_size.extent) == 88);
static_assert(offsetof(struct nv_heap, tiled.attr2) == 144);
static_assert(offsetof(struct nv_heap, in_range.attr2) == 136);
static_assert(offsetof(struct nv_heap, user_pages.address) == 64);

enum nv_heap_function {
	NV_HEAP_ALLOC_SIZE = 2,
	NV_HEAP_FREE = 3,
	NV_HEAP_INFO = 5,
	NV_HEAP_ALLOC_TILED = 6,
	NV_HEAP_ALLOC_SIZE_RANGE = 14,
	NV_HEAP_ALLOC_OS_DESCRIPTOR = 27,
};

#define NV_HEAP_FLAG_VIRTUAL 0x00080000
#define NV_HEAP_ATTR_LOCATION 0x06000000
#define NV_HEAP_ATTR2_EGM 0x01000000

/* NVOS33, and a descriptor */
struct nv_map {
	u32 client, device, memory;
	u64 offset, length, address;
	u32 status, flags;
	s32 fd;
};
static_assert(sizeof(struct nv_map) == 56 && offsetof(struct nv_map, status) == 40);

/* NVOS54 */
struct nv_control {
	u32 client, object, id, flags;
	u64 params;
	u32 params_size, status;
};

/* NVOS55 */
struct nv_dup {
	u32 client, parent, object, source_client, source_object, flags, status;
};

/* RS_SHARE_POLICY */
struct nv_share_policy {
	u32 target, access;
	u16 type;
	u8 action;
};

enum nv_share_type {
	NV_SHARE_NONE,
	NV_SHARE_ALL,
	NV_SHARE_TOKEN,
	NV_SHARE_CLIENT,
	NV_SHARE_PID,
	NV_SHARE_PARTITION,
	NV_SHARE_GPU,
	NV_SHARE_FABRIC_MANAGER,
};

#define NV_SHARE_REVOKE 1
#define NV_SHARE_REQUIRE 2
#define NV_SHARE_COMPOSE 4
#define NV_ACCESS_DUP 1

/* NVOS57 */
struct nv_share {
	u32 client, object;
	struct nv_share_policy policy;
	u32 status;
};
static_assert(sizeof(struct nv_share) == 24);

/* Control 0x3d05 */
struct nv_export_one {
	u32 type, device, parent, object;
	s32 fd;
	u32 flags;
};

/* Control 0x3d06 */
struct nv_import_one {
	s32 fd;
	u32 type, device, parent, object;
};

/* Control 0x3d0b */
struct nv_export_many {
	s32 fd;
	u32 device;
	u16 capacity;
	u8 metadata[64];
	u32 objects[512];
	u16 count, index;
};

/* Control 0x3d0c */
struct nv_import_many {
	s32 fd;
	u32 parent, objects[128];
	u8 types[128];
	u16 count, index;
};
static_assert(sizeof(struct nv_export_many) == 2128 && sizeof(struct nv_import_many) == 652);

struct nv_card_info {
	u8 valid;
	u32 domain;
	u8 bus, slot, function;
	u16 vendor, device;
	u32 gpu_id;
	u16 interrupt;
	u64 registers, registers_size, memory, memory_size;
	u32 minor;
	u8 name[10];
};
static_assert(sizeof(struct nv_card_info) == 72 && offsetof(struct nv_card_info, minor) == 56);

struct nv_version {
	u32 mode, recognised;
	char text[64];
};

#define NV_VERSION_RELAXED '1'
#define NV_VERSION_QUERY '2'

struct nv_numa_info {
	s32 node, state;
	u64 memblock_size;
	u8 rest[544];
};

struct nv_dma_buf_export {
	s32 fd;
	u32 client, total_count, count, index;
	u64 total_size;
	u32 handles[128];
	u64 offsets[128], sizes[128];
	u32 status;
};
static_assert(sizeof(struct nv_dma_buf_export) == 2600);
