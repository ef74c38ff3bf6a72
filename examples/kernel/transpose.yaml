# A whole kernel, which needs a GPU:
#   pipectl run examples/kernel/transpose.yaml
stages:
  cam: {type: test, size: 642x362, format: rgb, frames: 2, live: false}
  turned:
    type: kernel
    from: cam
    file: transpose.cu
    size: 362x642
    block: 32x8
    tile: 32x32
  before: {type: images, from: cam, path: out/before-%d.png}
  after: {type: images, from: turned, path: out/after-%d.png}
