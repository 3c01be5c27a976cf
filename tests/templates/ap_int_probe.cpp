// Prints the type and value of every supported operation, for comparison between two ap_int.h.
#define AP_INT_MAX_W 4096
#include <ap_int.h>

#include <algorithm>
#include <cstdio>
#include <random>

static std::mt19937_64 random_word(1);

// Words of all zeros, all ones or a lone top bit reach the carries and the extreme values.
template <class T>
T pick() {
  T value = 0;
  const int style = random_word() % 6;
  if (style == 0) return int(random_word() % 5) - 2;
  if (style == 1) return (T(1) << (T::width - 1)) - int(random_word() % 2);
  for (int low = 0; low < T::width; low += 64) {
    const unsigned long long word = style == 2 ? -(random_word() % 2) : random_word();
    value.range(std::min(low + 64, int(T::width)) - 1, low) = word;
  }
  return value;
}

template <class T>
void show(const char* what, T value) {
  std::printf("%s %c%d", what, T(-1) < T(0) ? 's' : 'u', T::width);
  for (int low = 0; low < T::width; low += 64) {
    const ap_uint<64> word = value.range(std::min(low + 64, int(T::width)) - 1, low);
    std::printf(" %llx", (unsigned long long)word.to_uint64());
  }
  std::puts("");
}
void show(const char* what, bool value) { std::printf("%s %d\n", what, value); }
#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)

template <class A, class B>
void combine(A a, B b) {
  SHOW(a + b), SHOW(a - b), SHOW(a * b), SHOW(a & b), SHOW(a | b), SHOW(a ^ b);
  SHOW(a == b), SHOW(a != b), SHOW(a < b), SHOW(a <= b), SHOW(a > b), SHOW(a >= b);
}

template <class A, class B>
void divide(A a, B b, int divisor_width) {
  const bool a_signed = A(-1) < A(0), b_signed = B(-1) < B(0);
  const bool is_exact = a_signed == b_signed || (a_signed && A::width >= divisor_width);
  if (b != B(0) && (is_exact || (a >= A(0) && b >= B(0)))) SHOW(a / b), SHOW(a % b);
}

template <class A, class B>
void pair() {
  for (int round = 0; round < 150; round++) {
    A a = pick<A>();
    const B b = pick<B>();
    SHOW(a), SHOW(b), SHOW(A(b)), SHOW(B(a));
    combine(a, b), divide(a, b, B::width);
    SHOW(a += b);
  }
}

template <class A, class Native>
void with_native() {
  for (int round = 0; round < 100; round++) {
    const A a = pick<A>();
    const Native b = Native(pick<ap_int<8 * sizeof(Native)>>().to_int64());
    SHOW(a), SHOW(A(b));
    combine(a, b), combine(b, a), divide(a, b, 8 * sizeof b);
  }
}

template <class A>
void slices() {
  for (int round = 0; round < 100; round++) {
    A a = pick<A>();
    const A b = pick<A>();
    const int low = random_word() % A::width, high = low + random_word() % (A::width - low);
    SHOW(A(b.range(high, low))), SHOW(ap_int<9>(b.range(high, low)));
    a.range(high, low) = pick<ap_int<11>>(), SHOW(a);
    a.range(high, low) = pick<ap_uint<130>>(), SHOW(a);
    a.range(high, low) = a.range(high - low, 0), SHOW(a);
    a.range(high, low) = b.range(high, low), SHOW(a);
    a.range(high, low) = -3, SHOW(a);
  }
}

template <class A>
void single() {
  slices<A>();
  for (int round = 0; round < 100; round++) {
    A a = pick<A>();
    const int count = int(random_word() % (2 * A::width + 8)) - A::width / 2;
    const ap_uint<9> places = random_word() % (A::width + 70);
    SHOW(a), SHOW(A(~a)), SHOW(-a), SHOW(!a);
    SHOW(a << count), SHOW(a >> count), SHOW(a << places), SHOW(a >> places);
    SHOW(ap_int<64>(a.to_int())), SHOW(ap_int<64>(a.to_uint()));
    SHOW(ap_int<65>(a.to_int64())), SHOW(ap_int<65>(a.to_uint64()));
    SHOW(A(a++)), SHOW(A(++a));
  }
}

void conditions() {
  static const ap_int<5> table[] = {-16, 15, 16, -1};
  for (ap_uint<3> i = 0; i < 4; i++) {
    const ap_uint<1> p = i.range(0, 0), q = i >> 1;
    SHOW(table[i]), SHOW(p && q), SHOW(p || !q), SHOW(p ? table[0] : table[1]);
    SHOW(ap_uint<1>(~p)), SHOW(ap_int<8>(ap_int<1>(p))), SHOW(ap_uint<1>(p == q));
  }
}

int main() {
  conditions();
  single<ap_uint<1>>(), single<ap_int<1>>(), single<ap_int<13>>(), single<ap_uint<32>>();
  single<ap_int<64>>(), single<ap_uint<64>>(), single<ap_int<65>>(), single<ap_uint<200>>();
  slices<ap_uint<4096>>();
  pair<ap_uint<1>, ap_int<1>>(), pair<ap_int<8>, ap_uint<8>>(), pair<ap_uint<13>, ap_uint<8>>();
  pair<ap_int<32>, ap_uint<32>>(), pair<ap_uint<13>, ap_int<32>>(), pair<ap_int<13>, ap_int<64>>();
  pair<ap_int<64>, ap_int<64>>(), pair<ap_uint<64>, ap_uint<64>>(), pair<ap_uint<64>, ap_int<13>>();
  pair<ap_int<65>, ap_uint<64>>(), pair<ap_uint<128>, ap_uint<128>>();
  pair<ap_int<200>, ap_int<65>>(), pair<ap_int<65>, ap_uint<200>>();
  with_native<ap_uint<8>, int>(), with_native<ap_int<13>, unsigned>();
  with_native<ap_uint<32>, int>(), with_native<ap_int<65>, long long>();
}
