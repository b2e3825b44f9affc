// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The object classes of the 535 driver that user space can ask for, without those of displays. */
#include "sim.h"

#define ADMIN .admin = true

/* Id, size of the allocation parameters, kind. */
static const struct sim_class classes[] = {
	{ 0x0002, 32, SIM_PLAIN },          /* NV01_CONTEXT_DMA */
	{ 0x0004, 0, SIM_PLAIN },           /* NV01_TIMER */
	{ 0x0005, 24, SIM_EVENT },          /* NV01_EVENT */
	{ 0x000f, 16, SIM_PLAIN },          /* FABRIC_MANAGER_SESSION */
	{ 0x0020, 4, SIM_PLAIN },           /* NV0020_GPU_MANAGEMENT */
	{ 0x003e, 120, SIM_HOST_MEMORY },   /* NV01_MEMORY_SYSTEM */
	{ 0x003f, 0, SIM_PLAIN },           /* NV01_MEMORY_LOCAL_PRIVILEGED */
	{ 0x0040, 120, SIM_VIDEO_MEMORY },  /* NV01_MEMORY_LOCAL_USER */
	{ 0x0041, 4, SIM_CLIENT },          /* NV01_ROOT_CLIENT */
	{ 0x0042, 120, SIM_HOST_MEMORY },   /* NV_MEMORY_EXTENDED_USER */
	{ 0x0050, 16, SIM_PLAIN, ADMIN },   /* NV_CE_UTILS */
	{ 0x0060, 4, SIM_PLAIN },           /* NV0060_SYNC_GPU_BOOST */
	{ 0x0070, 24, SIM_PLAIN },          /* NV01_MEMORY_VIRTUAL */
	{ 0x0071, 40, SIM_USER_PAGES },     /* NV01_MEMORY_SYSTEM_OS_DESCRIPTOR */
	{ 0x0078, 24, SIM_EVENT },          /* NV01_EVENT_KERNEL_CALLBACK */
	{ 0x0079, 24, SIM_EVENT },          /* NV01_EVENT_OS_EVENT */
	{ 0x007d, 0, SIM_PLAIN },           /* NV04_SOFTWARE_TEST */
	{ 0x007e, 24, SIM_EVENT },          /* NV01_EVENT_KERNEL_CALLBACK_EX */
	{ 0x0080, 56, SIM_DEVICE },         /* NV01_DEVICE_0 */
	{ 0x0081, 152, SIM_PLAIN, ADMIN },  /* NV01_MEMORY_LIST_SYSTEM */
	{ 0x0082, 152, SIM_PLAIN, ADMIN },  /* NV01_MEMORY_LIST_FBMEM */
	{ 0x0083, 152, SIM_PLAIN, ADMIN },  /* NV01_MEMORY_LIST_OBJECT */
	{ 0x0090, 0, SIM_PLAIN },           /* KERNEL_GRAPHICS_CONTEXT */
	{ 0x00b1, 120, SIM_PLAIN },         /* NV01_MEMORY_HW_RESOURCES */
	{ 0x00c2, 24, SIM_PLAIN, ADMIN },   /* NV01_MEMORY_LOCAL_PHYSICAL */
	{ 0x00da, 16, SIM_PLAIN },          /* NV_SEMAPHORE_SURFACE */
	{ 0x00db, 8, SIM_PLAIN },           /* NV40_DEBUG_BUFFER */
	{ 0x00de, 4, SIM_PLAIN },           /* RM_USER_SHARED_DATA */
	{ 0x00f3, 56, SIM_PLAIN },          /* NV01_MEMORY_FLA */
	{ 0x00f8, 48, SIM_PLAIN },          /* NV_MEMORY_FABRIC */
	{ 0x00fd, 40, SIM_PLAIN },          /* NV_MEMORY_MULTICAST_FABRIC */
	{ 0x00fe, 1, SIM_PLAIN },           /* NV_MEMORY_MAPPER */
	{ 0x2080, 4, SIM_SUBDEVICE },       /* NV20_SUBDEVICE_0 */
	{ 0x2081, 4, SIM_PLAIN },           /* NV2081_BINAPI */
	{ 0x2082, 4, SIM_PLAIN, ADMIN },    /* NV2082_BINAPI_PRIVILEGED */
	{ 0x208f, 0, SIM_PLAIN },           /* NV20_SUBDEVICE_DIAG */
	{ 0x30f1, 4, SIM_PLAIN },           /* NV30_GSYNC */
	{ 0x402c, 0, SIM_PLAIN },           /* NV40_I2C */
	{ 0x503b, 72, SIM_PLAIN },          /* NV50_P2P */
	{ 0x503c, 4, SIM_PLAIN },           /* NV50_THIRD_PARTY_P2P */
	{ 0x5080, 1, SIM_PLAIN },           /* NV50_DEFERRED_API_CLASS */
	{ 0x50a0, 120, SIM_ADDRESS_RANGE }, /* NV50_MEMORY_VIRTUAL */
	{ 0x83de, 12, SIM_PLAIN },          /* GT200_DEBUGGER */
	{ 0x844c, 0, SIM_PLAIN },           /* G84_PERFBUFFER */
	{ 0x900e, 0, SIM_PLAIN },           /* MPS_COMPUTE */
	{ 0x902d, 16, SIM_PLAIN },          /* FERMI_TWOD_A */
	{ 0x9067, 12, SIM_PLAIN },          /* FERMI_CONTEXT_SHARE_A */
	{ 0x906f, 360, SIM_PLAIN },         /* GF100_CHANNEL_GPFIFO */
	{ 0x9074, 0, SIM_PLAIN },           /* GF100_TIMED_SEMAPHORE_SW */
	{ 0x9096, 0, SIM_PLAIN },           /* GF100_ZBC_CLEAR */
	{ 0x90cc, 0, SIM_PLAIN },           /* GF100_PROFILER */
	{ 0x90cd, 72, SIM_PLAIN },          /* NV_EVENT_BUFFER */
	{ 0x90ce, 120, SIM_PLAIN },         /* NV01_MEMORY_DEVICELESS */
	{ 0x90e6, 0, SIM_PLAIN },           /* GF100_SUBDEVICE_MASTER */
	{ 0x90e7, 0, SIM_PLAIN },           /* GF100_SUBDEVICE_INFOROM */
	{ 0x90ec, 0, SIM_PLAIN },           /* GF100_HDACODEC */
	{ 0x90f1, 48, SIM_PLAIN },          /* FERMI_VASPACE_A */
	{ 0xa06c, 20, SIM_PLAIN },          /* KEPLER_CHANNEL_GROUP_A */
	{ 0xa06f, 360, SIM_PLAIN },         /* KEPLER_CHANNEL_GPFIFO_A */
	{ 0xa081, 0, SIM_PLAIN },           /* NVA081_VGPU_CONFIG */
	{ 0xa084, 1672, SIM_PLAIN },        /* NVA084_KERNEL_HOST_VGPU_DEVICE */
	{ 0xa140, 16, SIM_PLAIN },          /* KEPLER_INLINE_TO_MEMORY_B */
	{ 0xa16f, 360, SIM_PLAIN },         /* KEPLER_CHANNEL_GPFIFO_B */
	{ 0xb06f, 360, SIM_PLAIN },         /* MAXWELL_CHANNEL_GPFIFO_A */
	{ 0xb0b5, 8, SIM_PLAIN },           /* MAXWELL_DMA_COPY_A */
	{ 0xb2cc, 8, SIM_PLAIN },           /* MAXWELL_PROFILER_DEVICE */
	{ 0xb4b7, 12, SIM_PLAIN },          /* NVB4B7_VIDEO_ENCODER */
	{ 0xb8b0, 12, SIM_PLAIN },          /* NVB8B0_VIDEO_DECODER */
	{ 0xb8d1, 12, SIM_PLAIN },          /* NVB8D1_VIDEO_NVJPG */
	{ 0xb8fa, 8, SIM_PLAIN },           /* NVB8FA_VIDEO_OFA */
	{ 0xc06f, 360, SIM_PLAIN },         /* PASCAL_CHANNEL_GPFIFO_A */
	{ 0xc076, 0, SIM_PLAIN, ADMIN },    /* GP100_UVM_SW */
	{ 0xc0b5, 8, SIM_PLAIN },           /* PASCAL_DMA_COPY_A */
	{ 0xc361, 0, SIM_DOORBELL },        /* VOLTA_USERMODE_A */
	{ 0xc365, 4, SIM_PLAIN },           /* ACCESS_COUNTER_NOTIFY_BUFFER */
	{ 0xc36f, 360, SIM_PLAIN },         /* VOLTA_CHANNEL_GPFIFO_A */
	{ 0xc461, 0, SIM_DOORBELL },        /* TURING_USERMODE_A */
	{ 0xc46f, 360, SIM_PLAIN },         /* TURING_CHANNEL_GPFIFO_A */
	{ 0xc4b0, 12, SIM_PLAIN },          /* NVC4B0_VIDEO_DECODER */
	{ 0xc4b7, 12, SIM_PLAIN },          /* NVC4B7_VIDEO_ENCODER */
	{ 0xc4d1, 12, SIM_PLAIN },          /* NVC4D1_VIDEO_NVJPG */
	{ 0xc561, 0, SIM_DOORBELL },        /* AMPERE_USERMODE_A */
	{ 0xc56f, 360, SIM_PLAIN },         /* AMPERE_CHANNEL_GPFIFO_A */
	{ 0xc597, 16, SIM_PLAIN },          /* TURING_A */
	{ 0xc5b5, 8, SIM_PLAIN },           /* TURING_DMA_COPY_A */
	{ 0xc5c0, 16, SIM_PLAIN },          /* TURING_COMPUTE_A */
	{ 0xc637, 16, SIM_PLAIN },          /* AMPERE_SMC_PARTITION_REF */
	{ 0xc638, 16, SIM_PLAIN },          /* AMPERE_SMC_EXEC_PARTITION_REF */
	{ 0xc639, 8, SIM_PLAIN },           /* AMPERE_SMC_CONFIG_SESSION */
	{ 0xc640, 8, SIM_PLAIN },           /* AMPERE_SMC_MONITOR_SESSION */
	{ 0xc661, 2, SIM_DOORBELL },        /* HOPPER_USERMODE_A */
	{ 0xc697, 16, SIM_PLAIN },          /* AMPERE_A */
	{ 0xc6b0, 12, SIM_PLAIN },          /* NVC6B0_VIDEO_DECODER */
	{ 0xc6b5, 8, SIM_PLAIN },           /* AMPERE_DMA_COPY_A */
	{ 0xc6c0, 16, SIM_PLAIN },          /* AMPERE_COMPUTE_A */
	{ 0xc6fa, 8, SIM_PLAIN },           /* NVC6FA_VIDEO_OFA */
	{ 0xc763, 528, SIM_PLAIN },         /* MMU_VIDMEM_ACCESS_BIT_BUFFER */
	{ 0xc797, 16, SIM_PLAIN },          /* AMPERE_B */
	{ 0xc7b0, 12, SIM_PLAIN },          /* NVC7B0_VIDEO_DECODER */
	{ 0xc7b5, 8, SIM_PLAIN },           /* AMPERE_DMA_COPY_B */
	{ 0xc7b7, 12, SIM_PLAIN },          /* NVC7B7_VIDEO_ENCODER */
	{ 0xc7c0, 16, SIM_PLAIN },          /* AMPERE_COMPUTE_B */
	{ 0xc7fa, 8, SIM_PLAIN },           /* NVC7FA_VIDEO_OFA */
	{ 0xc86f, 360, SIM_PLAIN },         /* HOPPER_CHANNEL_GPFIFO_A */
	{ 0xc8b5, 8, SIM_PLAIN },           /* HOPPER_DMA_COPY_A */
	{ 0xc997, 16, SIM_PLAIN },          /* ADA_A */
	{ 0xc9b0, 12, SIM_PLAIN },          /* NVC9B0_VIDEO_DECODER */
	{ 0xc9b7, 12, SIM_PLAIN },          /* NVC9B7_VIDEO_ENCODER */
	{ 0xc9c0, 16, SIM_PLAIN },          /* ADA_COMPUTE_A */
	{ 0xc9d1, 12, SIM_PLAIN },          /* NVC9D1_VIDEO_NVJPG */
	{ 0xc9fa, 8, SIM_PLAIN },           /* NVC9FA_VIDEO_OFA */
	{ 0xcb33, 4, SIM_PLAIN },           /* NV_CONFIDENTIAL_COMPUTE */
	{ 0xcb97, 16, SIM_PLAIN },          /* HOPPER_A */
	{ 0xcba2, 0, SIM_PLAIN },           /* HOPPER_SEC2_WORK_LAUNCH_A */
	{ 0xcbc0, 16, SIM_PLAIN },          /* HOPPER_COMPUTE_A */
	{ 0xcbca, 0, SIM_PLAIN },           /* NV_COUNTER_COLLECTION_UNIT */
};

const struct sim_class *sim_class_find(u32 id)
{
	/* NV01_ROOT and NV01_ROOT_NON_PRIV are older names for a client. */
	if (id <= 1)
		id = NV01_ROOT_CLIENT;
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if (classes[i].id == id)
			return &classes[i];
	return NULL;
}
