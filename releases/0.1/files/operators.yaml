stages:
  cam: {type: gstreamer, launch: "videotestsrc pattern=ball ! video/x-raw,width=160,height=120"}
  rgb: {type: convert, from: cam, format: rgb}
  cut: {type: crop, from: rgb, x: 8, y: 8, size: 128x96}
  turned: {type: rotate, from: cut, degrees: 90, flip: horizontal}
  bent: {type: warp, from: turned, matrix: [[1, 0.1, 0], [0, 1, 0], [0, 0, 1]], size: 96x128}
  soft: {type: blur, from: bent, kind: gaussian, radius: 2, sigma: 1}
  even: {type: equalize, from: soft, method: clahe, clip_limit: 3, tiles: 4x4}
  edges: {type: sobel, from: even}
  ink: {type: threshold, from: edges, method: otsu}
  thick: {type: morphology, from: ink, op: dilate, radius: 2, shape: disc}
  heat: {type: colormap, from: thick, map: inferno}
  wall: {type: mosaic, from: [rgb, heat], size: 320x120, labels: true}
  pictures: {type: images, from: wall, path: out/%05d.png}
  input: {type: tensor, from: cam, size: 32x32, fit: crop, order: rgb, layout: nchw, dtype: float32, scale: 1/255, mean: [0.5, 0.5, 0.5], std: [0.2, 0.2, 0.2]}
  numbers: {type: images, from: input, path: out/%d.npy}
