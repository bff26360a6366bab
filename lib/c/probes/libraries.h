/* The probe's checks of the CUDA libraries. A fault is NULL if all is well, and its text lasts
 * until the next call. */

/* Loads a library as TensorFlow would. If it returns NULL, `*why` says why. */
void *load_library(const char *name, const char **why);

/* NULL if the file is in the keg, and else its real path. */
const char *outside(const char *file, const char *keg);

const char *library_fault(const char *name, const char *keg);

/* `cublas` and `cudnn` are sonames. Without `cudnn`, cuBLAS is the one that is used. */
const char *first_use_fault(const char *cublas, const char *cudnn, const char *keg);
