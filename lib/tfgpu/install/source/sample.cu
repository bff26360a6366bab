// Compiled before TensorFlow is. These are the headers on which an old nvcc and a new glibc disagree.
#include <cmath>
#include <cstdlib>
#include <string>

#ifdef __CUDACC__
__global__ void roots(float *values) { values[threadIdx.x] = sqrtf(values[threadIdx.x]); }
#endif

int main(int count, char **) { return std::to_string(std::sqrt(count)).empty(); }
