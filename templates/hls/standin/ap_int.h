// A stand-in for AMD's ap_int.h, so that any C++14 compiler can run a generated kernel.
// It has only what laksa-hls emits, with the same result types and values. Not for synthesis.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <type_traits>

namespace ap_standin {

using word_t = std::uint64_t;

[[noreturn]] inline void fail(const char* why) {
  std::fprintf(stderr, "error: %s\n", why);
  std::fflush(nullptr);
  std::_Exit(1);
}

constexpr int larger(int a, int b) { return a > b ? a : b; }
constexpr int smaller(int a, int b) { return a < b ? a : b; }
constexpr word_t low_mask(int bits) { return ~word_t(0) >> (64 - bits); }
constexpr word_t sign_fill(word_t word) { return word_t(std::int64_t(word) >> 63); }

// ---- An unsigned number of N words, lowest first, with the operators of a single word ----

template <int N>
struct wide {
  word_t words[N];

#define AP_STANDIN_BITWISE(OP)                                  \
  friend wide operator OP(wide a, const wide& b) {              \
    for (int i = 0; i < N; i++) a.words[i] OP##= b.words[i];   \
    return a;                                                   \
  }
  AP_STANDIN_BITWISE(&)
  AP_STANDIN_BITWISE(|)
  AP_STANDIN_BITWISE(^)
#undef AP_STANDIN_BITWISE

  friend wide operator~(wide a) {
    for (word_t& word : a.words) word = ~word;
    return a;
  }
  friend wide operator+(const wide& a, const wide& b) { return add(a, b, 0); }
  friend wide operator-(const wide& a, const wide& b) { return add(a, ~b, 1); }
  friend wide operator-(const wide& a) { return wide{} - a; }
  friend wide operator*(const wide& a, const wide& b) {
    wide product{};
    for (int i = 0; i < N; i++) {
      unsigned __int128 sum = 0;
      for (int j = 0; i + j < N; j++, sum >>= 64) {
        sum += (unsigned __int128)a.words[i] * b.words[j] + product.words[i + j];
        product.words[i + j] = word_t(sum);
      }
    }
    return product;
  }
  friend wide operator/(wide a, const wide& b) {
    wide quotient{}, rest{};
    for (int bit = 64 * N - 1; bit >= 0; bit--) {
      const bool overflows = rest.words[N - 1] >> 63;
      rest = add(rest, rest, a.words[bit / 64] >> bit % 64 & 1);
      if (!overflows && rest < b) continue;
      rest = rest - b;
      quotient.words[bit / 64] |= word_t(1) << bit % 64;
    }
    return quotient;
  }
  friend wide operator%(const wide& a, const wide& b) { return a - a / b * b; }
  friend bool operator<(const wide& a, const wide& b) {
    int i = N - 1;
    while (i > 0 && a.words[i] == b.words[i]) i--;
    return a.words[i] < b.words[i];
  }
  friend bool operator==(const wide& a, const wide& b) { return !(a < b) && !(b < a); }

 private:
  static wide add(wide a, const wide& b, word_t carry) {
    unsigned __int128 sum = carry;
    for (int i = 0; i < N; i++, sum >>= 64) {
      sum += (unsigned __int128)a.words[i] + b.words[i];
      a.words[i] = word_t(sum);
    }
    return a;
  }
};

// Up to 64 bits are one machine word, so that narrow arithmetic compiles to native code.
template <int W>
using bits_t = std::conditional_t<(W <= 64), word_t, wide<(W + 63) / 64>>;

constexpr word_t& word_of(word_t& bits, int) { return bits; }
constexpr const word_t& word_of(const word_t& bits, int) { return bits; }
template <int N>
constexpr word_t& word_of(wide<N>& bits, int i) { return bits.words[i]; }
template <int N>
constexpr const word_t& word_of(const wide<N>& bits, int i) { return bits.words[i]; }

// ---- What may be an operand: its width, its sign, and any word of its endless extension ----

template <int W, bool S> class integer;
template <class Owner> class slice;

template <class T, class = void>
struct operand {};

template <class T>
struct operand<T, std::enable_if_t<std::is_integral<T>::value>> {
  static constexpr int width = std::is_same<T, bool>::value ? 1 : 8 * sizeof(T);
  static constexpr bool is_signed = std::is_signed<T>::value;
  static constexpr word_t word(T value, int i) {
    return i == 0 ? word_t(value) : is_signed ? sign_fill(word_t(value)) : 0;
  }
};

template <int W, bool S>
struct operand<integer<W, S>> {
  static constexpr int width = W;
  static constexpr bool is_signed = S;
  static constexpr word_t word(const integer<W, S>& value, int i) { return value.word(i); }
};

template <class Owner>
struct operand<slice<Owner>> {
  static constexpr int width = Owner::width;
  static constexpr bool is_signed = false;
  static word_t word(const slice<Owner>& value, int i) { return value.word(i); }
};

// The value, cut or extended to fill the words that hold W bits.
template <int W, class T>
constexpr std::enable_if_t<(W <= 64), word_t> load(const T& value) {
  return operand<T>::word(value, 0);
}
template <int W, class T>
constexpr std::enable_if_t<(W > 64), bits_t<W>> load(const T& value) {
  bits_t<W> bits{};
  for (int i = 0; 64 * i < W; i++) bits.words[i] = operand<T>::word(value, i);
  return bits;
}

template <class T>
constexpr bool is_negative(const T& value) {
  return operand<T>::is_signed && operand<T>::word(value, (operand<T>::width - 1) / 64) >> 63;
}

// Bits `low` to `low + 63`. Those below bit 0 are zeros.
template <class T>
word_t word_at(const T& value, long long low) {
  if (low < 0) return low <= -64 ? 0 : operand<T>::word(value, 0) << -low;
  const int i = int(low / 64), offset = int(low % 64);
  const word_t first = operand<T>::word(value, i) >> offset;
  return offset ? first | operand<T>::word(value, i + 1) << (64 - offset) : first;
}

// ---- The integer ----

#define AP_STANDIN_CONVERSIONS                                \
  int to_int() const { return int(word(0)); }                 \
  unsigned to_uint() const { return unsigned(word(0)); }      \
  long long to_int64() const { return (long long)word(0); }   \
  unsigned long long to_uint64() const { return word(0); }

template <int W, bool S>
class integer {
  static_assert(W >= 1, "an integer needs at least one bit");
  static constexpr int top = (W - 1) / 64, spare = 64 * (top + 1) - W;

 public:
  static constexpr int width = W;

  constexpr integer() : bits_{} {}
  template <class T, int = operand<T>::width>
  constexpr integer(const T& value) : bits_(load<W>(value)) { wrap(); }

  static integer of_bits(const bits_t<W>& bits) {
    integer result;
    result.bits_ = bits;
    result.wrap();
    return result;
  }

  constexpr word_t word(int i) const {
    return i <= top ? word_of(bits_, i) : S ? sign_fill(word_of(bits_, top)) : 0;
  }
  constexpr operator std::conditional_t<S, long long, unsigned long long>() const {
    return word_of(bits_, 0);
  }
  AP_STANDIN_CONVERSIONS

  slice<integer> range(int high, int low) { return {*this, high, low}; }
  slice<const integer> range(int high, int low) const { return {*this, high, low}; }

  bool operator!() const { return bits_ == bits_t<W>{}; }
  integer operator~() const { return of_bits(~bits_); }
  auto operator-() const { return integer<1, false>() - *this; }
  integer& operator++() { return *this = of_bits(bits_ + load<W>(1)); }
  integer operator++(int) {
    const integer before = *this;
    ++*this;
    return before;
  }
  template <class T>
  integer& operator+=(const T& value) { return *this = of_bits(bits_ + load<W>(value)); }

 private:
  friend class slice<integer>;

  // The spare bits of the top word always extend the value.
  constexpr void wrap() {
    word_t& word = word_of(bits_, top);
    word = S ? word_t(std::int64_t(word << spare) >> spare) : word << spare >> spare;
  }

  void deposit(int low, int count, word_t value) {
    const int offset = low % 64;
    const word_t mask = low_mask(count);
    word_t& first = word_of(bits_, low / 64);
    first = (first & ~(mask << offset)) | (value & mask) << offset;
    if (top > 0 && offset + count > 64) {
      word_t& second = word_of(bits_, low / 64 + 1);
      second = (second & ~(mask >> (64 - offset))) | (value & mask) >> (64 - offset);
    }
    wrap();
  }

  bits_t<W> bits_;
};

// A live, unsigned view of some bits. As an operand it is as wide as its owner.
template <class Owner>
class slice {
 public:
  slice(Owner& owner, int high, int low) : owner_(owner), low_(low), count_(high - low + 1) {
    if (low < 0 || high < low || high >= Owner::width) fail("range() is out of bounds or reversed");
  }
  slice(const slice&) = default;

  word_t word(int i) const {
    const int rest = count_ - 64 * i;
    return rest > 0 ? word_at(owner_, low_ + 64 * i) & low_mask(smaller(rest, 64)) : 0;
  }
  operator unsigned long long() const { return word(0); }
  AP_STANDIN_CONVERSIONS

  template <class T, int = operand<T>::width>
  slice& operator=(const T& value) {
    // A copy, since the value may be another view of the same owner.
    const integer<operand<T>::width, operand<T>::is_signed> copy = value;
    for (int i = 0; 64 * i < count_; i++) {
      owner_.deposit(low_ + 64 * i, smaller(count_ - 64 * i, 64), copy.word(i));
    }
    return *this;
  }
  slice& operator=(const slice& value) { return operator=<slice>(value); }

 private:
  Owner& owner_;
  int low_, count_;
};
#undef AP_STANDIN_CONVERSIONS

// ---- Operators ----

template <class A, class B, int Wa = operand<A>::width, int Wb = operand<B>::width>
struct result {
  static constexpr bool Sa = operand<A>::is_signed, Sb = operand<B>::is_signed, S = Sa || Sb;
  static constexpr int widest = larger(Wa, Wb);
  static constexpr int common = larger(Wa + (Sb && !Sa), Wb + (Sa && !Sb));
  // As in C, an unsigned operand of 32 bits or more makes a comparison unsigned if it is no
  // narrower than the signed one.
  static constexpr bool compares_unsigned = widest >= 32 && (Sa ? Wb >= Wa : Wa >= Wb) && Sa != Sb;

  using logic = integer<common, S>;
  using sum = integer<common + 1, S>;
  using difference = integer<common + 1, true>;
  using product = integer<Wa + Wb, S>;
  using quotient = integer<Wa + Sb, S>;
  using remainder = integer<smaller(Wa, Wb + (Sa && !Sb)), Sa>;
  using shifted = integer<Wa, Sa>;
};

#define AP_STANDIN_ARITHMETIC(OP, KIND)                                 \
  template <class A, class B, class R = typename result<A, B>::KIND>    \
  inline R operator OP(const A& a, const B& b) {                        \
    return R::of_bits(load<R::width>(a) OP load<R::width>(b));          \
  }
AP_STANDIN_ARITHMETIC(+, sum)
AP_STANDIN_ARITHMETIC(-, difference)
AP_STANDIN_ARITHMETIC(*, product)
AP_STANDIN_ARITHMETIC(&, logic)
AP_STANDIN_ARITHMETIC(|, logic)
AP_STANDIN_ARITHMETIC(^, logic)
#undef AP_STANDIN_ARITHMETIC

template <int W, class T>
bits_t<W> magnitude(const T& value) {
  return is_negative(value) ? -load<W>(value) : load<W>(value);
}

template <class A, class B>
void check_division(const A& a, const B& b) {
  using R = result<A, B>;
  if (load<R::widest>(b) == bits_t<R::widest>{}) fail("division by zero");
  // AMD's header reads the negative operand as a large unsigned one in these cases.
  const bool is_exact = R::Sa == R::Sb || (R::Sa && operand<A>::width >= operand<B>::width);
  if (!is_exact && (is_negative(a) || is_negative(b))) {
    fail("division mixes a negative and an unsigned operand; cast both to a signed type");
  }
}

#define AP_STANDIN_DIVISION(OP, KIND, IS_NEGATIVE)                                     \
  template <class A, class B, class R = typename result<A, B>::KIND>                   \
  R operator OP(const A& a, const B& b) {                                              \
    constexpr int W = result<A, B>::widest;                                            \
    check_division(a, b);                                                              \
    const auto size = integer<W, false>::of_bits(magnitude<W>(a) OP magnitude<W>(b));  \
    return R::of_bits((IS_NEGATIVE) ? -load<R::width>(size) : load<R::width>(size));   \
  }
AP_STANDIN_DIVISION(/, quotient, is_negative(a) != is_negative(b))
AP_STANDIN_DIVISION(%, remainder, is_negative(a))
#undef AP_STANDIN_DIVISION

// A negative count shifts the other way.
template <class R, class A>
inline R shift_right(const A& a, long long count) {
  bits_t<R::width> bits{};
  for (int i = 0; 64 * i < R::width; i++) word_of(bits, i) = word_at(a, count + 64 * i);
  return R::of_bits(bits);
}

template <class T>
inline long long shift_count(const T& count) {
  const word_t word = operand<T>::word(count, 0);
  return operand<T>::is_signed ? (long long)int(word) : (long long)unsigned(word);
}

template <class A, class B, class R = typename result<A, B>::shifted>
inline R operator>>(const A& a, const B& count) { return shift_right<R>(a, shift_count(count)); }
template <class A, class B, class R = typename result<A, B>::shifted>
inline R operator<<(const A& a, const B& count) { return shift_right<R>(a, -shift_count(count)); }

template <class A, class B, class R = result<A, B>>
inline bool operator==(const A& a, const B& b) {
  using Bits = integer<larger(R::widest, 64), false>;
  return load<Bits::width>(Bits(a)) == load<Bits::width>(Bits(b));
}
template <class A, class B, class R = result<A, B>>
inline bool operator<(const A& a, const B& b) {
  if (is_negative(a) != is_negative(b)) return is_negative(a) != R::compares_unsigned;
  return load<R::widest>(a) < load<R::widest>(b);
}
template <class A, class B, class = result<A, B>>
inline bool operator!=(const A& a, const B& b) { return !(a == b); }
template <class A, class B, class = result<A, B>>
inline bool operator>(const A& a, const B& b) { return b < a; }
template <class A, class B, class = result<A, B>>
inline bool operator<=(const A& a, const B& b) { return !(b < a); }
template <class A, class B, class = result<A, B>>
inline bool operator>=(const A& a, const B& b) { return !(a < b); }

}  // namespace ap_standin

template <int W> using ap_int = ap_standin::integer<W, true>;
template <int W> using ap_uint = ap_standin::integer<W, false>;
