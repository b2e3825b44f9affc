version: 1
tdx: {mrtd: &a [], rtmr0: *a, rtmr1: *a, rtmr2: *a, statuses: [UpToDate]}
guard: {binding: rtmr3, digests: [], history: all}
