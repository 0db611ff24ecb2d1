// CUB's algorithms on 32-bit numbers. With no scratch memory, each only says how many bytes it needs.

#include <cub/cub.cuh>

extern "C" int reduce(void *scratch, size_t *bytes, const unsigned *in, unsigned *out, int n, cudaStream_t stream) {
    return cub::DeviceReduce::Sum(scratch, *bytes, in, out, n, stream);
}

extern "C" int scan(void *scratch, size_t *bytes, const unsigned *in, unsigned *out, int n, cudaStream_t stream) {
    return cub::DeviceScan::InclusiveSum(scratch, *bytes, in, out, n, stream);
}

extern "C" int sort(void *scratch, size_t *bytes, const unsigned *in, unsigned *out, int n, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, in, out, n, 0, 32, stream);
}
