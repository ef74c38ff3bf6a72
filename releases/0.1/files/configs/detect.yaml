name: detect
stages:
  cam:
    type: camera
    fallback: test
  input:
    type: tensor
    from: cam
    size: 352x352
    order: bgr
  net:
    type: infer
    from: input
    model: ../models/FastestDet.onnx
    labels: ../models/coco.names
    decoder: fastestdet
    across_classes: true
  ids:
    type: track
    from: net
    threshold: 0.65
  boxes:
    type: overlay
    from: [cam, ids]
  screen:
    type: display
    from: boxes
    snapshot: ../out/detect.png
