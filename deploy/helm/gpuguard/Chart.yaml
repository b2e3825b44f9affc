apiVersion: v2
name: gpuguard
description: Keeps the tenants of shared GPU nodes apart, in the kernel
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [gpu, security, ebpf]
