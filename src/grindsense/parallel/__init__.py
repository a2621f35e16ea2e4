"""Using the whole machine, or many: threads, BLAS limits, Dask, compiled kernels and SIMD."""
