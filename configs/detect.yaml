# Finds and follows the 80 things of the COCO data set, and draws them with their ids. It needs
# FastestDet's model and labels in models/, and ONNX Runtime: docs/detection.md says how to get them.
name: detect
stages:
  cam:
    type: camera
    fallback: test
  input:
    type: tensor
    from: cam
    size: 352x352 # these are the model's own
    order: bgr
  net:
    type: infer
    from: input
    model: ../models/FastestDet.onnx # paths are relative to this file
    labels: ../models/coco.names
    decoder: fastestdet
    across_classes: true # one box for each thing, whatever it is taken for
  ids:
    type: track
    from: net
    threshold: 0.65 # weaker detections only continue a track
  boxes:
    type: overlay
    from: [cam, ids] # the whole picture, at the camera's own rate
  screen:
    type: display
    from: boxes
    snapshot: ../out/detect.png
