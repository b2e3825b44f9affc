// The source of the NVIDIA fixtures: a C kernel, a C++ kernel, and a function that is neither.
__device__ __noinline__ float twice(float x)
{
	return 2 * x;
}

extern "C" __global__ void scale(float *x)
{
	x[threadIdx.x] = twice(x[threadIdx.x]);
}

__global__ void vadd(const float *a, const float *b, float *sum)
{
	sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}
