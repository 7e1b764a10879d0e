#include "formats/number_scale.h"

#include "base/memory.h"

__extension__ typedef unsigned __int128 wide;

enum { MOST_FIVES = 27, MOST_TWOS = 63, MOST_LIMBS = 32 };

static const uint64_t powers_of_five[MOST_FIVES + 1] = {UINT64_C(1),
                                                        UINT64_C(5),
                                                        UINT64_C(25),
                                                        UINT64_C(125),
                                                        UINT64_C(625),
                                                        UINT64_C(3125),
                                                        UINT64_C(15625),
                                                        UINT64_C(78125),
                                                        UINT64_C(390625),
                                                        UINT64_C(1953125),
                                                        UINT64_C(9765625),
                                                        UINT64_C(48828125),
                                                        UINT64_C(244140625),
                                                        UINT64_C(1220703125),
                                                        UINT64_C(6103515625),
                                                        UINT64_C(30517578125),
                                                        UINT64_C(152587890625),
                                                        UINT64_C(762939453125),
                                                        UINT64_C(3814697265625),
                                                        UINT64_C(19073486328125),
                                                        UINT64_C(95367431640625),
                                                        UINT64_C(476837158203125),
                                                        UINT64_C(2384185791015625),
                                                        UINT64_C(11920928955078125),
                                                        UINT64_C(59604644775390625),
                                                        UINT64_C(298023223876953125),
                                                        UINT64_C(1490116119384765625),
                                                        UINT64_C(7450580596923828125)};

/* Least significant limb first. Everyday numbers need one or two. */
typedef struct big_number {
    uint64_t limbs[MOST_LIMBS];
    size_t count;
} big_number;

static inline void multiply(big_number *number, uint64_t factor) {
    uint64_t carry = 0;
    for (size_t i = 0; i < number->count; i++) {
        const wide product = (wide)number->limbs[i] * factor + carry;
        number->limbs[i] = (uint64_t)product;
        carry = (uint64_t)(product >> 64);
    }
    if (carry) number->limbs[number->count++] = carry;
}

/* Gives the remainder. */
static inline uint64_t divide(big_number *number, uint64_t divisor) {
    uint64_t remainder = 0;
    if (number->count > 1 && number->limbs[number->count - 1] < divisor)
        remainder = number->limbs[--number->count];
    for (size_t i = number->count; i-- > 0;) {
        const wide part = (wide)remainder << 64 | number->limbs[i];
        number->limbs[i] = (uint64_t)(part / divisor);
        remainder = (uint64_t)part - number->limbs[i] * divisor;
    }
    return remainder;
}

static inline uint64_t limb(const big_number *number, size_t index) {
    return index < number->count ? number->limbs[index] : 0;
}

__attribute__((noinline)) static uint64_t scale_any(uint64_t x, int twos, int fives, bool *exact) {
    big_number number;
    number.limbs[0] = x;
    number.count = 1;
    uint64_t lost = 0;
    for (int left = twos; left > 0; left -= MOST_TWOS)
        multiply(&number, UINT64_C(1) << FC_MIN(left, MOST_TWOS));
    for (int left = fives; left > 0; left -= MOST_FIVES)
        multiply(&number, powers_of_five[FC_MIN(left, MOST_FIVES)]);
    for (int left = -fives; left > 0; left -= MOST_FIVES)
        lost |= divide(&number, powers_of_five[FC_MIN(left, MOST_FIVES)]);

    const size_t shift = twos < 0 ? (size_t)-twos : 0, first = shift / 64, bits = shift % 64;
    for (size_t i = 0; i < first; i++)
        lost |= limb(&number, i);
    lost |= limb(&number, first) & ((UINT64_C(1) << bits) - 1);
    *exact = lost == 0;
    return (uint64_t)(((wide)limb(&number, first + 1) << 64 | limb(&number, first)) >> bits);
}

uint64_t fc_number_scale(uint64_t x, int twos, int fives, bool *exact) {
    if (fives < 0 || fives > MOST_FIVES || twos >= 0 || twos < -MOST_TWOS)
        return scale_any(x, twos, fives, exact);
    const wide product = (wide)x * powers_of_five[fives];
    *exact = (uint64_t)product << (64 + twos) == 0;
    return (uint64_t)(product >> (-twos & MOST_TWOS));
}
