// The source of the AMD fixtures. It needs no ROCm headers.
__attribute__((device)) float factor = 2;

extern "C" __attribute__((global)) void scale(float *x)
{
	*x *= factor;
}

__attribute__((global)) void vadd(const float *a, const float *b, float *sum)
{
	*sum = *a + *b;
}
