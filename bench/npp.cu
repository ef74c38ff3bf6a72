// The reference job in NPP. npp.go has nvcc make a shared library of it, so that it runs on
// our stream, between our buffers and under our timer.
#include <initializer_list>

#include "npp_common.h"

namespace {

struct Image {
  Npp8u *data;
  size_t pitch;
};

// Every frame goes through the same images and maps, so NPP finds them cached if they fit.
struct State {
  NppStreamContext context;
  Image rgb, undistorted, small, floats, maps;
};

cudaError_t allocate(Image &image, size_t row_bytes, size_t rows) {
  return cudaMallocPitch((void **)&image.data, &image.pitch, row_bytes, rows);
}

bool resizes(const NppJob &j) { return j.map_width != j.small_width || j.map_height != j.small_height; }

}  // namespace

extern "C" {
NppCall npp_open, npp_run, npp_close;
}

const char *npp_open(NppJob *job, const float *maps) {
  const NppJob &j = *job;
  State &s = *new State();
  job->state = &s;
  if (const char *text = describe(s.context, j.stream)) return text;

  size_t map_row = j.map_width * sizeof *maps;
  TRY(allocate(s.rgb, j.width * 3, j.height));
  TRY(allocate(s.undistorted, j.map_width * 3, j.map_height));
  TRY(allocate(s.small, j.small_width * 3, j.small_height));
  TRY(allocate(s.floats, j.small_width * 3 * sizeof(Npp32f), j.small_height));
  TRY(allocate(s.maps, map_row, j.map_height * 2));
  TRY(cudaMemcpy2D(s.maps.data, s.maps.pitch, maps, map_row, map_row, j.map_height * 2, cudaMemcpyHostToDevice));
  TRY(cudaDeviceSynchronize());  // our stream does not wait for that copy's
  return nullptr;
}

const char *npp_run(NppJob *job, const float *) {
  const NppJob &j = *job;
  const State &s = *(State *)job->state;
  const NppiSize size = {j.width, j.height}, mapped = {j.map_width, j.map_height}, small = {j.small_width, j.small_height};
  const NppiRect all = {0, 0, j.width, j.height}, all_small = {0, 0, j.small_width, j.small_height};

  // BT.601 at limited range; the last column is added first. nppiNV12ToRGB is faster, but
  // its fixed matrix is analogue YUV's, which is 20 levels off for video.
  const Npp32f twist[3][4] = {{1.16438f, 0, 1.59603f, -16}, {1.16438f, -0.39176f, -0.81297f, -128}, {1.16438f, 2.01723f, 0, -128}};
  const Npp8u *nv12[] = {(Npp8u *)j.luma, (Npp8u *)j.chroma};
  int pitches[] = {j.pitch, j.pitch};
  TRY(nppiNV12ToRGB_8u_ColorTwist32f_P2C3R_Ctx(nv12, pitches, s.rgb.data, s.rgb.pitch, size, twist, s.context));

  const Npp32f *map_x = (Npp32f *)s.maps.data, *map_y = (Npp32f *)(s.maps.data + s.maps.pitch * j.map_height);
  const Image &remapped = resizes(j) ? s.undistorted : s.small;
  TRY(nppiRemap_8u_C3R_Ctx(s.rgb.data, size, s.rgb.pitch, all, map_x, s.maps.pitch, map_y, s.maps.pitch, remapped.data,
                           remapped.pitch, mapped, NPPI_INTER_LINEAR, s.context));
  if (resizes(j)) {
    // This one aligns pixel centres, which nppiResize does not.
    TRY(nppiResizeSqrPixel_8u_C3R_Ctx(remapped.data, size, remapped.pitch, all, s.small.data, s.small.pitch, all_small,
                                      double(small.width) / size.width, double(small.height) / size.height, 0, 0,
                                      NPPI_INTER_LINEAR, s.context));
  }

  int count = small.width * small.height;
  Npp32f *floats = (Npp32f *)s.floats.data, *tensor = (Npp32f *)j.tensor;
  Npp32f *planes[] = {tensor, tensor + count, tensor + 2 * count};
  TRY(nppiScale_8u32f_C3R_Ctx(s.small.data, s.small.pitch, floats, s.floats.pitch, small, 0, 1, s.context));
  TRY(nppiCopy_32f_C3P3R_Ctx(floats, s.floats.pitch, planes, small.width * sizeof *floats, small, s.context));
  return nullptr;
}

const char *npp_close(NppJob *job, const float *) {
  State s = *(State *)job->state;
  delete (State *)job->state;
  for (const Image &image : {s.rgb, s.undistorted, s.small, s.floats, s.maps}) TRY(cudaFree(image.data));
  return nullptr;
}
