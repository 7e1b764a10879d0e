/* Marks a function to be compiled twice: for CPUs with AVX2 and FMA, and for all others. */
#ifndef EXAMPLES_WIDE_VECTORS_H
#define EXAMPLES_WIDE_VECTORS_H

/* The thread sanitizer cannot start a program that chooses among clones as it loads. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define WIDE_VECTORS
#endif

#endif
