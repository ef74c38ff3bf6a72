// Medians of small windows from minima and maxima alone, for any V with lower and higher.
// The compiler drops the comparisons that no median depends on.
#pragma once

template <class V> INLINE V lower(V a, V b) { return a < b ? a : b; }
template <class V> INLINE V higher(V a, V b) { return a < b ? b : a; }

// Batcher's odd-even merge of two sorted lists, whose elements lie step apart.
template <int m, int n, int step = 1, class V>
INLINE void merge(const V *a, const V *b, V *out) {
  if constexpr (m == 0 || n == 0) {
    UNROLL
    for (int i = 0; i < m + n; i++) out[i] = (m ? a : b)[i * step];
  } else if constexpr (m == 1 && n == 1) {
    out[0] = lower(*a, *b), out[1] = higher(*a, *b);
  } else {
    constexpr int odds = m / 2 + n / 2, evens = m + n - odds;
    V even[evens], odd[odds];
    merge<(m + 1) / 2, (n + 1) / 2, 2 * step>(a, b, even);
    merge<m / 2, n / 2, 2 * step>(m > 1 ? a + step : a, n > 1 ? b + step : b, odd);
    constexpr int pairs = (m + n - 1) / 2;
    out[0] = even[0];
    UNROLL
    for (int i = 0; i < pairs; i++) out[2 * i + 1] = lower(odd[i], even[i + 1]), out[2 * i + 2] = higher(odd[i], even[i + 1]);
    if ((m + n) % 2 == 0) out[m + n - 1] = evens > odds ? even[evens - 1] : odd[odds - 1];
  }
}

// Sorts a list of n runs, each of which is sorted.
template <int n, int run, class V>
INLINE void sort(const V *in, V *out) {
  if constexpr (n == 1) {
    merge<run, 0>(in, in, out);
  } else {
    V a[n / 2 * run], b[(n - n / 2) * run];
    sort<n / 2, run>(in, a), sort<n - n / 2, run>(in + n / 2 * run, b);
    merge<n / 2 * run, (n - n / 2) * run>(a, b, out);
  }
}

// Finds the medians of an even number of rows of a column. Two windows, one above the other,
// share all their rows but one, so those are sorted once.
template <int radius, int rows, class V, class Sample>
INLINE void medians(Sample sample, V (&out)[rows]) {
  constexpr int side = 2 * radius + 1, middle = side * side / 2;
  V sorted[(rows + 2 * radius) * side];
  UNROLL
  for (int y = 0; y < rows + 2 * radius; y++) {
    V row[side];
    UNROLL
    for (int i = 0; i < side; i++) row[i] = sample(y, i - radius);
    sort<side, 1>(row, sorted + y * side);
  }
  UNROLL
  for (int y = 0; y < rows; y += 2) {
    V both[2 * radius * side];
    sort<2 * radius, side>(sorted + (y + 1) * side, both);
    UNROLL
    for (int n = 0; n < 2; n++) {
      const V *own = sorted + (y + n * side) * side;
      V v = both[middle];
      UNROLL
      for (int i = 0; i < side; i++) v = lower(v, higher(own[i], both[middle - 1 - i]));
      out[y + n] = v;
    }
  }
}
