# A function of a pixel, which runs on a GPU and on the CPU:
#   pipectl run examples/kernel/outline.yaml
stages:
  cam: {type: test, size: 642x362, format: rgb, frames: 2, live: false}
  lines:
    type: kernel
    from: cam
    params: {gain: 2}
    source: |
      __constant__ float gain;

      __device__ float3 pixel(int x, int y, const Frames &f) {
        const Image &in = f.in[0];
        float4 around = (in.at(x - 1, y) + in.at(x + 1, y) + in.at(x, y - 1) + in.at(x, y + 1)) / 4;
        return rgb(gain * abs(in.at(x, y) - around));
      }
  before: {type: images, from: cam, path: out/before-%d.png}
  after: {type: images, from: lines, path: out/after-%d.png}
