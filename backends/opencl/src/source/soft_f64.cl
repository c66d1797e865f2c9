
// f64 in integers. A ulong holds the bits. Arithmetic rounds to nearest even, as IEEE 754 says.
#define F64_SIGN 0x8000000000000000UL
#define F64_INFINITY 0x7ff0000000000000UL
#define F64_NAN 0x7ff8000000000000UL
#define F64_HALF 0x3fe0000000000000UL
#define F64_ONE 0x3ff0000000000000UL
#define F64_TWO_TO_52 0x4330000000000000UL

// The number `digits * 2^exponent`.
typedef struct { ulong digits; int exponent; } f64_parts;

static ulong f64_abs(ulong a) { return a & ~F64_SIGN; }
static ulong f64_negate(ulong a) { return a ^ F64_SIGN; }
static ulong f64_copysign(ulong a, ulong b) { return f64_abs(a) | (b & F64_SIGN); }
static bool f64_is_nan(ulong a) { return f64_abs(a) > F64_INFINITY; }
static bool f64_is_finite(ulong a) { return f64_abs(a) < F64_INFINITY; }

// The magnitude of a finite `a` other than 0, with 53 digits.
static f64_parts f64_unpack(ulong a) {
  const int field = f64_abs(a) >> 52;
  const ulong digits = (a & 0xfffffffffffffUL) | (ulong)(field > 0) << 52;
  const int shift = (int)clz(digits) - 11;
  const f64_parts parts = {digits << shift, max(field, 1) - 1075 - shift};
  return parts;
}

// The bits of the float nearest to `digits * 2^exponent`, in a format with this many bits of fraction
// and this bias. If digits have been lost, at least 55 must be left, and the last must be set.
static ulong f64_round_to(ulong digits, int exponent, int fraction, int bias) {
  if (digits == 0) return 0;
  const int zeros = clz(digits), field = exponent + 63 - zeros + bias;
  if (field > 2 * bias) return (ulong)(2 * bias + 1) << fraction;
  const int dropped = 63 - fraction + max(1 - field, 0);
  if (dropped > 64) return 0;
  digits <<= zeros;
  const ulong kept = dropped == 64 ? 0 : digits >> dropped, rest = digits << (64 - dropped);
  const bool rounds_up = rest > F64_SIGN || (rest == F64_SIGN && (kept & 1));
  // The leading digit, and any carry, add to the exponent.
  return ((ulong)(max(field, 1) - 1) << fraction) + kept + rounds_up;
}

static ulong f64_pack(ulong sign, ulong digits, int exponent) {
  return (sign & F64_SIGN) | f64_round_to(digits, exponent, 52, 1023);
}

// Shifts 128 bits to the right. The last is set if any are lost.
static ulong2 f64_shift_wide(ulong2 a, int count) {
  if (count >= 128) return (ulong2)((a.lo | a.hi) != 0, 0);
  if (count >= 64) a = (ulong2)(a.hi | (a.lo != 0), 0);
  count %= 64;
  if (count == 0) return a;
  return (ulong2)(a.lo >> count | a.hi << (64 - count) | (a.lo << (64 - count) != 0), a.hi >> count);
}

static ulong f64_fma(ulong a, ulong b, ulong c) {
  ulong sign = (a ^ b) & F64_SIGN;
  const bool is_zero = f64_abs(a) == 0 || f64_abs(b) == 0;
  if (f64_is_nan(a) || f64_is_nan(b) || f64_is_nan(c)) return F64_NAN;
  if (!f64_is_finite(a) || !f64_is_finite(b)) {
    return is_zero || f64_negate(c) == (sign | F64_INFINITY) ? F64_NAN : sign | F64_INFINITY;
  }
  if (!f64_is_finite(c)) return c;
  if (is_zero) return f64_abs(c) == 0 ? c & sign : c;

  // Both terms have 125 or 126 digits, and the last 20 are zeros. So where aligning them loses
  // digits, they are too far apart to cancel.
  const f64_parts x = f64_unpack(a), y = f64_unpack(b);
  ulong2 sum = (ulong2)((x.digits << 10) * (y.digits << 10), mul_hi(x.digits << 10, y.digits << 10));
  int exponent = x.exponent + y.exponent - 20;
  if (f64_abs(c) != 0) {
    const f64_parts z = f64_unpack(c);
    const int common = max(exponent, z.exponent - 73);
    const ulong2 term = f64_shift_wide((ulong2)(0, z.digits << 9), common - (z.exponent - 73));
    sum = f64_shift_wide(sum, common - exponent);
    exponent = common;
    if ((c & F64_SIGN) == sign) {
      sum = (ulong2)(sum.lo + term.lo, sum.hi + term.hi + (sum.lo + term.lo < term.lo));
    } else {
      sum = (ulong2)(sum.lo - term.lo, sum.hi - term.hi - (sum.lo < term.lo));
    }
    if ((sum.lo | sum.hi) == 0) return 0;
    if (sum.hi & F64_SIGN) {
      sum = (ulong2)(-sum.lo, ~sum.hi + (sum.lo == 0));
      sign = c;
    }
  }
  const int excess = 64 - (int)clz(sum.hi);
  return f64_pack(sign, f64_shift_wide(sum, excess).lo, exponent + excess);
}

static ulong f64_add(ulong a, ulong b) { return f64_fma(a, F64_ONE, b); }
static ulong f64_subtract(ulong a, ulong b) { return f64_add(a, f64_negate(b)); }
static ulong f64_multiply(ulong a, ulong b) { return f64_fma(a, b, F64_SIGN); }

static ulong f64_divide(ulong a, ulong b) {
  const ulong sign = (a ^ b) & F64_SIGN;
  if (f64_is_nan(a) || f64_is_nan(b)) return F64_NAN;
  if (!f64_is_finite(a) || f64_abs(b) == 0) {
    return f64_abs(a) == f64_abs(b) ? F64_NAN : sign | F64_INFINITY;
  }
  if (!f64_is_finite(b) || f64_abs(a) == 0) return sign;
  const f64_parts x = f64_unpack(a), y = f64_unpack(b);
  ulong rest = x.digits, quotient = 0;
  for (int digit = 0; digit < 57; digit++) {
    const bool fits = rest >= y.digits;
    quotient = quotient << 1 | fits;
    rest = (fits ? rest - y.digits : rest) << 1;
  }
  return f64_pack(sign, quotient | (rest != 0), x.exponent - y.exponent - 56);
}

static ulong f64_remainder(ulong a, ulong b) {
  if (!f64_is_finite(a) || f64_is_nan(b) || f64_abs(b) == 0) return F64_NAN;
  if (f64_abs(a) < f64_abs(b)) return a;
  const f64_parts x = f64_unpack(a), y = f64_unpack(b);
  ulong rest = x.digits % y.digits;
  for (int left = x.exponent - y.exponent; left > 0; left -= 11) {
    rest = (rest << min(left, 11)) % y.digits;
  }
  return f64_pack(a, rest, y.exponent);
}

static ulong f64_sqrt(ulong a) {
  if (f64_abs(a) == 0 || a == F64_INFINITY) return a;
  if (a > F64_INFINITY) return F64_NAN;
  const f64_parts x = f64_unpack(a);
  const int shift = 10 + (x.exponent & 1);
  ulong pairs = x.digits << shift, rest = 0, root = 0;
  for (int digit = 0; digit < 57; digit++) {
    rest = rest << 2 | pairs >> 62;
    pairs <<= 2;
    const bool fits = rest > root << 2;
    rest -= fits ? (root << 2) + 1 : 0;
    root = root << 1 | fits;
  }
  return f64_pack(0, root | (rest != 0), (x.exponent - shift) / 2 - 25);
}

static ulong f64_rsqrt(ulong a) { return f64_divide(F64_ONE, f64_sqrt(a)); }

// A float that compares with 0 as `a` does with `b`.
static float f64_compare(ulong a, ulong b) {
  if (f64_is_nan(a) || f64_is_nan(b)) return NAN;
  const long x = a & F64_SIGN ? -f64_abs(a) : a, y = b & F64_SIGN ? -f64_abs(b) : b;
  return (x > y) - (x < y);
}

static ulong f64_minimum(ulong a, ulong b) {
  const float order = f64_compare(a, b);
  return order == 0 ? a | b : order < 0 ? a : order > 0 ? b : F64_NAN;
}

static ulong f64_maximum(ulong a, ulong b) {
  return f64_negate(f64_minimum(f64_negate(a), f64_negate(b)));
}

static ulong f64_least_number(ulong a, ulong b) {
  return f64_is_nan(a) ? b : f64_is_nan(b) ? a : f64_minimum(a, b);
}

static ulong f64_greatest_number(ulong a, ulong b) {
  return f64_is_nan(a) ? b : f64_is_nan(b) ? a : f64_maximum(a, b);
}

static ulong f64_trunc(ulong a) {
  if (f64_abs(a) >= F64_TWO_TO_52) return a;
  if (f64_abs(a) < F64_ONE) return a & F64_SIGN;
  return a & ~0UL << (1075 - (f64_abs(a) >> 52));
}

static ulong f64_floor(ulong a) {
  const ulong whole = f64_trunc(a);
  return whole != a && (a & F64_SIGN) ? f64_subtract(whole, F64_ONE) : whole;
}

static ulong f64_ceil(ulong a) { return f64_negate(f64_floor(f64_negate(a))); }

static ulong f64_round(ulong a) {
  const ulong whole = f64_trunc(a);
  if (whole == a || f64_abs(f64_subtract(a, whole)) < F64_HALF) return whole;
  return f64_add(whole, f64_copysign(F64_ONE, a));
}

static ulong f64_round_even(ulong a) {
  if (f64_abs(a) >= F64_TWO_TO_52) return a;
  return f64_copysign(f64_subtract(f64_add(f64_abs(a), F64_TWO_TO_52), F64_TWO_TO_52), a);
}

static ulong f64_from_ulong(ulong a) { return f64_pack(0, a, 0); }
static ulong f64_from_long(long a) { return f64_pack(a, a < 0 ? -(ulong)a : a, 0); }

// Like the next, it rounds towards 0 and saturates, and gives 0 for a NaN.
static ulong f64_to_ulong(ulong a) {
  if (a < F64_ONE || a > F64_INFINITY) return 0;
  const f64_parts x = f64_unpack(a);
  if (x.exponent > 11) return ULONG_MAX;
  return x.exponent < 0 ? x.digits >> -x.exponent : x.digits << x.exponent;
}

static long f64_to_long(ulong a) {
  const ulong magnitude = f64_to_ulong(f64_abs(a));
  return a & F64_SIGN ? -min(magnitude, F64_SIGN) : min(magnitude, F64_SIGN - 1);
}

static ulong f64_from_float(float a) {
  const ulong sign = (ulong)as_uint(a) << 32 & F64_SIGN, fraction = as_uint(a) & 0x7fffff;
  const int field = as_uint(a) >> 23 & 0xff;
  if (field == 0xff) return sign | F64_INFINITY | fraction << 29;
  return f64_pack(sign, fraction | (field > 0) << 23, max(field, 1) - 150);
}

// The bits of the nearest float of a smaller format.
static uint f64_narrow(ulong a, int width, int fraction, int bias) {
  const uint sign = a >> 63 << (width - 1), infinity = (2 * bias + 1) << fraction;
  if (!f64_is_finite(a)) return sign | infinity | f64_is_nan(a) << (fraction - 1);
  if (f64_abs(a) == 0) return sign;
  const f64_parts x = f64_unpack(a);
  return sign | f64_round_to(x.digits, x.exponent, fraction, bias);
}

static float f64_to_float(ulong a) { return as_float(f64_narrow(a, 32, 23, 127)); }
static ushort f64_to_f16(ulong a) { return f64_narrow(a, 16, 10, 15); }
static ushort f64_to_bf16(ulong a) { return f64_narrow(a, 16, 7, 127); }

// 2/pi, from the 64 binary digits before its point.
__constant ulong F64_TWO_OVER_PI[] = {
  0x0000000000000000UL, 0xa2f9836e4e441529UL, 0xfc2757d1f534ddc0UL, 0xdb6295993c439041UL,
  0xfe5163abdebbc561UL, 0xb7246e3a424dd2e0UL, 0x06492eea09d1921cUL, 0xfe1deb1cb129a73eUL,
  0xe88235f52ebb4484UL, 0xe99c7026b45f7e41UL, 0x3991d639835339f4UL, 0x9c845f8bbdf9283bUL,
  0x1ff897ffde05980fUL, 0xef2f118b5a0a6d1fUL, 0x6d367ecf27cb09b7UL, 0x4f463f669e5fea2dUL,
  0x7527bac7ebe5f17bUL, 0x3d0739f78a5292eaUL, 0x6bfb5fb11f8d5d08UL, 0x56033046fc7b6babUL};

// The 64 digits of that from the one numbered `first`.
static ulong f64_two_over_pi(int first) {
  const int word = first / 64, shift = first % 64;
  return F64_TWO_OVER_PI[word] << shift | F64_TWO_OVER_PI[word + 1] >> 1 >> (63 - shift);
}

// The sine of `a + quarters * pi/2`, for a finite `a` that is not negative.
static ulong f64_turned_sine(ulong a, uint quarters) {
  if (a > 0x3fe921fb54442d18UL) {
    // Payne and Hanek's reduction. The earlier digits of 2/pi would only add whole turns, and these
    // give a * 2/pi with two digits before the point.
    const f64_parts x = f64_unpack(a);
    const ulong first = f64_two_over_pi(x.exponent + 62), second = f64_two_over_pi(x.exponent + 126);
    const ulong carried = mul_hi(x.digits, f64_two_over_pi(x.exponent + 190));
    ulong low = x.digits * second + carried;
    ulong high = x.digits * first + mul_hi(x.digits, second) + (low < carried);
    quarters += (high + (1UL << 61)) >> 62;
    high = high << 2 | low >> 62;
    low <<= 2;
    const ulong sign = high & F64_SIGN;
    if (sign) high = ~high, low = ~low;
    // No f64 is within 2^-62 of a multiple of pi/2.
    const int zeros = clz(high);
    const ulong rest = high << zeros | low >> (64 - zeros), quarter_pi = 0xc90fdaa22168c235UL;
    a = f64_pack(sign, mul_hi(rest, quarter_pi) | 1, -63 - zeros);
  }
  // Taylor's series of the sine or the cosine, from its last term.
  const int is_sine = !(quarters & 1);
  const ulong square = f64_negate(f64_multiply(a, a));
  ulong tail = 0;
  for (int power = 18 + is_sine; power > 1; power -= 2) {
    tail = f64_divide(f64_fma(tail, square, square), f64_from_long(power * (power - 1)));
  }
  const ulong result = is_sine ? f64_fma(a, tail, a) : f64_add(F64_ONE, tail);
  return quarters & 2 ? f64_negate(result) : result;
}

static ulong f64_sin(ulong a) {
  return f64_is_finite(a) ? f64_turned_sine(f64_abs(a), 0) ^ (a & F64_SIGN) : F64_NAN;
}

static ulong f64_cos(ulong a) { return f64_is_finite(a) ? f64_turned_sine(f64_abs(a), 1) : F64_NAN; }
static ulong f64_tan(ulong a) { return f64_divide(f64_sin(a), f64_cos(a)); }
