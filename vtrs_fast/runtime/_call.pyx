"""Calling a kernel's machine code, with or without the GIL. `kernels.py` lays out its frame."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, intptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

import numpy as np

cnp.import_array()

cdef enum:
    CACHE_LINE = 64

# It returns 1 for success, and leaves the kernel's result in the frame's first word.
ctypedef int64_t (*Entry)(int64_t* frame) noexcept nogil


@cython.final
cdef class Kernel:
    """Compiled code with its state bound. Any number of threads may call it at once."""

    cdef Entry entry
    cdef const int64_t[::1] frame, scratch_words, dimensions
    cdef tuple dtypes
    cdef Py_ssize_t zeroed_bytes, scratch_bytes, frame_words
    cdef object name, owners

    def __init__(
        self, name, intptr_t address, frame, owners, scratch_words, zeroed_bytes, scratch_bytes,
        like,
    ):
        self.name, self.entry, self.frame, self.owners = name, <Entry>address, frame, owners
        self.scratch_words = scratch_words
        self.zeroed_bytes, self.scratch_bytes = zeroed_bytes, scratch_bytes
        self.dtypes = tuple([dtype for dtype, _ in like])
        self.dimensions = np.array([ndim for _, ndim in like], np.int64)
        self.frame_words = len(frame) + len(like) + sum(self.dimensions)

    cdef int append(self, tuple arguments, int64_t* word) except -1:
        cdef Py_ssize_t n, axis
        for n in range(len(arguments)):
            value, dtype = arguments[n], self.dtypes[n]
            if not self.dimensions[n]:
                if (<cnp.dtype>dtype).kind == b"f":
                    (<double*>word)[0] = value
                else:
                    word[0] = value
                word += 1
                continue
            if not (
                cnp.PyArray_Check(value)
                and cnp.PyArray_NDIM(<cnp.ndarray>value) == self.dimensions[n]
                and cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>value)
                and cnp.PyArray_EquivTypes((<cnp.ndarray>value).descr, <cnp.dtype>dtype)
            ):
                raise TypeError(
                    f"argument {n} of {self.name} must be a C-contiguous "
                    f"{self.dimensions[n]}-D array of {dtype}"
                )
            word[0] = <intptr_t>cnp.PyArray_DATA(<cnp.ndarray>value)
            for axis in range(self.dimensions[n]):
                word[1 + axis] = cnp.PyArray_DIM(<cnp.ndarray>value, axis)
            word += 1 + self.dimensions[n]
        return 0

    def __call__(self, *arguments, bint release_gil=False):
        if len(arguments) != len(self.dtypes):
            raise TypeError(f"{self.name} takes {len(self.dtypes)} arguments")
        cdef void* block = malloc(CACHE_LINE + self.scratch_bytes + 8 * self.frame_words)
        if not block:
            raise MemoryError
        cdef intptr_t scratch = (<intptr_t>block + CACHE_LINE - 1) & -<intptr_t>CACHE_LINE
        cdef int64_t* frame = <int64_t*>(scratch + self.scratch_bytes)
        cdef int64_t succeeded
        cdef Py_ssize_t n
        try:
            memset(<void*>scratch, 0, self.zeroed_bytes)
            memcpy(frame, &self.frame[0], 8 * self.frame.shape[0])
            for n in range(self.scratch_words.shape[0]):
                frame[self.scratch_words[n]] += scratch
            self.append(arguments, frame + self.frame.shape[0])
            if release_gil:
                with nogil:
                    succeeded = self.entry(frame)
            else:
                succeeded = self.entry(frame)
            if not succeeded:
                raise RuntimeError(f"{self.name} failed, as by an index out of bounds")
            return frame[0]
        finally:
            free(block)
