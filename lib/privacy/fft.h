/* The discrete Fourier transform, by radix 2, whose rounding error has a simple bound. */
#ifndef FC_PRIVACY_FFT_H
#define FC_PRIVACY_FFT_H

#include <complex.h>
#include <stddef.h>

/* For up to 2^20 values, no result is off by more than this times the sum of their magnitudes. Each
 * of 20 passes adds under 8 units of rounding: 4 for a root of unity, 2.3 for a product, 1 for a
 * sum. */
#define FC_FFT_ERROR 1.8e-14

/* exp(2 pi i step / size), where `size` is a power of two. */
double complex fc_root_of_unity(size_t step, size_t size);

/* Replaces values[j] with the sum over k of values[k] exp(2 pi i j k / size). `size` is a power of
 * two, and at least 2. */
void fc_fft(double complex *values, size_t size);

#endif
