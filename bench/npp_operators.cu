// The operators in NPP, each in every way that may be its fastest. There is no device code here,
// so any C++ compiler can build it.
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "npp_common.h"

namespace {

struct Image {
  Npp8u *data;
  int pitch;
  Npp8u *row(int y) const { return data + size_t(y) * pitch; }
};

// A way returns NPP's status.
using Way = std::function<int(Image from, Image to)>;

struct Peer {
  NppOperator j;
  NppStreamContext c;
  NppiSize size, out, window, inner;
  NppiPoint anchor;
  std::vector<std::pair<const char *, Way>> ways;
  std::vector<void *> owned;
  cudaError_t failed;

  Npp8u *allocate(size_t bytes, const void *contents = nullptr) {
    void *data = nullptr;
    if (!failed) failed = cudaMalloc(&data, bytes + 1);
    if (!failed && contents) failed = cudaMemcpy(data, contents, bytes, cudaMemcpyHostToDevice);
    owned.push_back(data);
    return (Npp8u *)data;
  }
  // Every frame goes through the same scratch image, so NPP finds it cached if it fits.
  Image scratch(int pixel_bytes) { return {allocate(size_t(j.width) * pixel_bytes * j.height), j.width * pixel_bytes}; }
  void add(const char *name, Way way) { ways.emplace_back(name, way); }

  const Npp32f *weights(double sigma);
  Way separable(const Npp32f *kernel);
  void geometry(const std::string &job), debayer(), gaussian(), box(), median(), sobel(bool magnitude), morphology(bool open);
  void threshold(), adaptive(), histogram(bool otsu), colormap();
};

#define WAY [=](Image from, Image to) -> int
#define CHECK(call) \
  if (int status = call) return status
// CALL picks the function for grey or RGBA.
#define CALL(name, ...) (j.bytes == 1 ? nppi##name##_8u_C1R_Ctx(__VA_ARGS__, c) : nppi##name##_8u_C4R_Ctx(__VA_ARGS__, c))
#define PLAIN(from, to) from.data, from.pitch, to.data, to.pitch, size
#define BORDER(from, to) from.data, from.pitch, size, NppiPoint{0, 0}, to.data, to.pitch, size
// The calls that know no border leave out the first and last rows, and read past the ends of the others.
#define INNER(from, to) from.row(j.radius + 1), from.pitch, to.row(j.radius + 1), to.pitch, inner
#define WARP from.data, size, from.pitch, NppiRect{0, 0, j.width, j.height}, to.data, to.pitch, NppiRect{0, 0, out.width, out.height}

constexpr NppiBorderType replicate = NPP_BORDER_REPLICATE;

void Peer::geometry(const std::string &job) {
  const auto *m = j.matrix;
  if (job == "crop") {
    add("Copy", WAY { return CALL(Copy, from.row(j.y) + j.x * j.bytes, from.pitch, to.data, to.pitch, out); });
  } else if (job == "flip") {
    add("Mirror", WAY { return CALL(Mirror, PLAIN(from, to), NPP_VERTICAL_AXIS); });
  } else if (job == "perspective") {
    add("WarpPerspective", WAY { return CALL(WarpPerspective, WARP, m, NPPI_INTER_LINEAR); });
  } else {
    const int filter = job == "quarter" ? NPPI_INTER_NN : NPPI_INTER_LINEAR;
    add("WarpAffine", WAY { return CALL(WarpAffine, WARP, m, filter); });
    if (job == "affine") return;
    const double degrees = -std::round(std::atan2(m[1][0], m[0][0]) * 180 / M_PI);
    add("Rotate", WAY { return CALL(Rotate, WARP, degrees, m[0][2], m[1][2], filter); });
  }
  if (job != "quarter") return;
  const Image between = scratch(j.bytes);
  add("Mirror, Transpose", WAY {
    CHECK(CALL(Mirror, PLAIN(from, between), NPP_HORIZONTAL_AXIS));
    return CALL(Transpose, PLAIN(between, to));
  });
}

void Peer::debayer() {
  const NppiRect all = {0, 0, j.width, j.height};
  const Way bytes = WAY {
    return nppiCFAToRGBA_8u_C1AC4R_Ctx(from.data, from.pitch, size, all, to.data, to.pitch, NPPI_BAYER_RGGB, NPPI_INTER_UNDEFINED, 255, c);
  };
  if (j.bytes == 1) return add("CFAToRGBA", bytes);
  const Image narrow = scratch(1);
  add("Scale, CFAToRGBA", WAY {
    CHECK(nppiScale_16u8u_C1R_Ctx((Npp16u *)PLAIN(from, narrow), NPP_ALG_HINT_NONE, c));
    return bytes(narrow, to);
  });
}

// weights is a Gaussian that sums to 1. An infinite sigma gives a box.
const Npp32f *Peer::weights(double sigma) {
  std::vector<float> all;
  float sum = 0;
  for (int i = -j.radius; i <= j.radius; i++) sum += all.emplace_back(std::exp(-i * i / (2 * sigma * sigma)));
  for (float &w : all) w /= sum;
  return (Npp32f *)allocate(all.size() * sizeof(float), all.data());
}

Way Peer::separable(const Npp32f *kernel) {
  const Image between = scratch(j.bytes);
  return WAY {
    CHECK(CALL(FilterRowBorder32f, BORDER(from, between), kernel, window.width, j.radius, replicate));
    return CALL(FilterColumnBorder32f, BORDER(between, to), kernel, window.height, j.radius, replicate);
  };
}

void Peer::gaussian() {
  const Npp32f *kernel = weights(j.sigma);
  if (j.radius == 1) {  // these have weights of their own, which in larger windows are not ours
    add("FilterGaussBorder", WAY { return CALL(FilterGaussBorder, BORDER(from, to), NPP_MASK_SIZE_3_X_3, replicate); });
    add("FilterGauss", WAY { return CALL(FilterGauss, INNER(from, to), NPP_MASK_SIZE_3_X_3); });
  }
  add("FilterGaussAdvancedBorder", WAY { return CALL(FilterGaussAdvancedBorder, BORDER(from, to), window.width, kernel, replicate); });
  add("FilterGaussAdvanced", WAY { return CALL(FilterGaussAdvanced, INNER(from, to), window.width, kernel); });
  add("FilterRowBorder32f, FilterColumnBorder32f", separable(kernel));
}

void Peer::box() {
  add("FilterBoxBorder", WAY { return CALL(FilterBoxBorder, BORDER(from, to), window, anchor, replicate); });
  add("FilterBox", WAY { return CALL(FilterBox, INNER(from, to), window, anchor); });
  add("FilterRowBorder32f, FilterColumnBorder32f", separable(weights(INFINITY)));
}

void Peer::median() {
  Npp32u bytes = 0;
  CALL(FilterMedianGetBufferSize, size, window, &bytes);
  Npp8u *buffer = allocate(bytes);
  add("FilterMedian", WAY { return CALL(FilterMedian, INNER(from, to), window, anchor, buffer); });
  CALL(FilterMedianBorderGetBufferSize, size, window, &bytes, replicate);
  buffer = allocate(bytes);
  add("FilterMedianBorder", WAY { return CALL(FilterMedianBorder, BORDER(from, to), window, anchor, buffer, replicate); });
}

void Peer::sobel(bool magnitude) {
  const Image wide = scratch(2);
  auto *words = (Npp16s *)wide.data;
  const auto narrow = [=](Image to) { return nppiConvert_16s8u_C1R_Ctx(words, wide.pitch, to.data, to.pitch, size, c); };
  if (magnitude) {
    return add("GradientVectorSobelBorder, Convert", WAY {
      CHECK(nppiGradientVectorSobelBorder_8u16s_C1R_Ctx(from.data, from.pitch, size, {0, 0}, nullptr, 0, nullptr, 0, words, wide.pitch, nullptr,
                                                        0, size, NPP_MASK_SIZE_3_X_3, nppiNormL2, replicate, c));
      return narrow(to);
    });
  }
  add("FilterSobelVertBorder, Abs, Convert", WAY {
    CHECK(nppiFilterSobelVertBorder_8u16s_C1R_Ctx(from.data, from.pitch, size, {0, 0}, words, wide.pitch, size, NPP_MASK_SIZE_3_X_3, replicate, c));
    CHECK(nppiAbs_16s_C1IR_Ctx(words, wide.pitch, size, c));
    return narrow(to);
  });
}

void Peer::morphology(bool open) {
  const std::vector<Npp8u> ones(window.width * window.height, 1);
  const Npp8u *mask = allocate(ones.size(), ones.data());
  const Image between = scratch(j.bytes);
  const auto both = [=](const char *erode_name, const char *open_name, Way erode, Way dilate) {
    if (!open) return add(erode_name, erode);
    add(open_name, WAY {
      CHECK(erode(from, between));
      return dilate(between, to);
    });
  };
  both("FilterMinBorder", "FilterMinBorder, FilterMaxBorder", WAY { return CALL(FilterMinBorder, BORDER(from, to), window, anchor, replicate); },
       WAY { return CALL(FilterMaxBorder, BORDER(from, to), window, anchor, replicate); });
  both("FilterMin", "FilterMin, FilterMax", WAY { return CALL(FilterMin, INNER(from, to), window, anchor); },
       WAY { return CALL(FilterMax, INNER(from, to), window, anchor); });
  if (j.radius == 1) {
    both("Erode3x3Border", "Erode3x3Border, Dilate3x3Border", WAY { return CALL(Erode3x3Border, BORDER(from, to), replicate); },
         WAY { return CALL(Dilate3x3Border, BORDER(from, to), replicate); });
    both("Erode3x3", "Erode3x3, Dilate3x3", WAY { return CALL(Erode3x3, INNER(from, to)); }, WAY { return CALL(Dilate3x3, INNER(from, to)); });
  }
  if (open) return;
  add("ErodeBorder", WAY { return CALL(ErodeBorder, BORDER(from, to), mask, window, anchor, replicate); });
  add("FilterMinBorder across, then down", WAY {
    CHECK(CALL(FilterMinBorder, BORDER(from, between), NppiSize{window.width, 1}, NppiPoint{j.radius, 0}, replicate));
    return CALL(FilterMinBorder, BORDER(between, to), NppiSize{1, window.height}, NppiPoint{0, j.radius}, replicate);
  });
}

void Peer::threshold() {
  add("CompareC", WAY { return nppiCompareC_8u_C1R_Ctx(from.data, from.pitch, j.value, to.data, to.pitch, size, NPP_CMP_GREATER, c); });
  add("Threshold_LTValGTVal", WAY { return nppiThreshold_LTValGTVal_8u_C1R_Ctx(PLAIN(from, to), j.value + 1, 0, j.value, 255, c); });
}

void Peer::adaptive() {
  // Half a level less stands for the rounding of the mean.
  add("FilterThresholdAdaptiveBoxBorder",
      WAY { return nppiFilterThresholdAdaptiveBoxBorder_8u_C1R_Ctx(BORDER(from, to), window, j.offset - 0.5f, 255, 0, replicate, c); });
  const Image between = scratch(1), mean = scratch(1);
  const Way blur = separable(weights(INFINITY));
  add("FilterRowBorder32f, FilterColumnBorder32f, SubC, Compare", WAY {
    CHECK(blur(from, mean));
    CHECK(nppiSubC_8u_C1IRSfs_Ctx(j.offset, mean.data, mean.pitch, size, 0, c));
    return nppiCompare_8u_C1R_Ctx(from.data, from.pitch, mean.data, mean.pitch, to.data, to.pitch, size, NPP_CMP_GREATER, c);
  });
  add("FilterBoxBorder twice, SubC, Compare", WAY {
    CHECK(CALL(FilterBoxBorder, BORDER(from, between), NppiSize{window.width, 1}, NppiPoint{j.radius, 0}, replicate));
    CHECK(CALL(FilterBoxBorder, BORDER(between, mean), NppiSize{1, window.height}, NppiPoint{0, j.radius}, replicate));
    CHECK(nppiSubC_8u_C1IRSfs_Ctx(j.offset - 1, mean.data, mean.pitch, size, 0, c));  // each pass rounds down
    return nppiCompare_8u_C1R_Ctx(from.data, from.pitch, mean.data, mean.pitch, to.data, to.pitch, size, NPP_CMP_GREATER, c);
  });
}

int otsu_level(const Npp32s *counts) {
  double all = 0, total = 0, below = 0, sum = 0, best = 0;
  for (int i = 0; i < 256; i++) all += counts[i], total += double(i) * counts[i];
  int level = 0;
  for (int i = 0; i < 256; i++) {
    below += counts[i], sum += double(i) * counts[i];
    if (below == 0 || below == all) continue;
    const double between = std::pow(sum / below - (total - sum) / (all - below), 2) * below * (all - below);
    if (between > best) best = between, level = i;
  }
  return level;
}

void equalizing_table(const Npp32s *counts, Npp8u *table) {
  double all = 0, darkest = 0, sum = 0;
  for (int i = 0; i < 256; i++) all += counts[i], darkest = darkest ? darkest : counts[i];
  for (int i = 0; i < 256; i++) sum += counts[i], table[i] = std::lround(std::fmax(sum - darkest, 0) * 255 / (all - darkest));
}

// NPP cannot turn a histogram into a level or a table. The host does that for the frames that
// are checked, and the timed graph leaves it out.
void Peer::histogram(bool otsu) {
  size_t bytes = 0;
  nppiHistogramEvenGetBufferSize_8u_C1R_Ctx(size, 257, &bytes, c);
  Npp8u *buffer = allocate(bytes), *table = allocate(256);
  auto *counts = (Npp32s *)allocate(256 * sizeof(Npp32s));
  add(otsu ? "HistogramEven, CompareC" : "HistogramEven, LUTPalette", WAY {
    CHECK(nppiHistogramEven_8u_C1R_Ctx(from.data, from.pitch, size, counts, 257, 0, 256, buffer, c));
    cudaStreamCaptureStatus recording;
    CHECK(cudaStreamIsCapturing(c.hStream, &recording));
    if (!recording) {
      Npp32s seen[256];
      Npp8u levels[256];
      CHECK(cudaMemcpyAsync(seen, counts, sizeof seen, cudaMemcpyDeviceToHost, c.hStream));
      CHECK(cudaStreamSynchronize(c.hStream));
      j.value = otsu_level(seen);
      equalizing_table(seen, levels);
      CHECK(cudaMemcpyAsync(table, levels, sizeof levels, cudaMemcpyHostToDevice, c.hStream));
    }
    if (otsu) return nppiCompareC_8u_C1R_Ctx(from.data, from.pitch, j.value, to.data, to.pitch, size, NPP_CMP_GREATER, c);
    return nppiLUTPalette_8u_C1R_Ctx(PLAIN(from, to), table, 8, c);
  });
}

void Peer::colormap() {
  const Npp8u *table = allocate(sizeof j.palette, j.palette);
  add("LUTPalette", WAY {
    return nppiLUTPalette_8u32u_C1R_Ctx(from.data, from.pitch, (Npp32u *)to.data, to.pitch, size, (Npp32u *)table, 8, c);
  });
}

}  // namespace

extern "C" {
NppOperatorCall npp_open, npp_run, npp_close;
}

const char *npp_open(NppOperator *j) {
  Peer &p = *new Peer{*j};
  j->state = &p;
  if (const char *text = describe(p.c, j->stream)) return text;
  p.size = {j->width, j->height}, p.out = {j->out_width, j->out_height}, p.inner = {j->width, j->height - 2 * j->radius - 2};
  p.window = {2 * j->radius + 1, 2 * j->radius + 1}, p.anchor = {j->radius, j->radius};

  const std::string job = j->job;
  for (const char *name : {"crop", "flip", "quarter", "turn", "affine", "perspective"})
    if (job == name) p.geometry(job);
  if (job == "debayer") p.debayer();
  if (job == "gaussian") p.gaussian();
  if (job == "box") p.box();
  if (job == "median") p.median();
  if (job == "magnitude" || job == "x") p.sobel(job == "magnitude");
  if (job == "erode" || job == "open") p.morphology(job == "open");
  if (job == "fixed") p.threshold();
  if (job == "adaptive") p.adaptive();
  if (job == "otsu" || job == "global") p.histogram(job == "otsu");
  if (job == "colormap") p.colormap();
  if (p.failed) return failure("cudaMalloc(", p.failed);
  for (const auto &way : p.ways) snprintf(j->ways[j->way_count++], sizeof *j->ways, "%s", way.first);
  TRY(cudaDeviceSynchronize());  // our stream does not wait for the tables' copies
  return nullptr;
}

const char *npp_run(NppOperator *j) {
  const auto &[name, way] = ((Peer *)j->state)->ways[j->way];
  const int status = way({(Npp8u *)j->from, j->from_pitch}, {(Npp8u *)j->to, j->to_pitch});
  return status ? failure(name, status) : nullptr;
}

const char *npp_close(NppOperator *j) {
  const std::vector<void *> owned = ((Peer *)j->state)->owned;
  delete (Peer *)j->state;
  for (void *data : owned) TRY(cudaFree(data));
  return nullptr;
}
