name: obstacles
stages:
  cam:
    type: camera
    size: 1280x480
    mount: {facing: forward, position: [0.1, -0.03, 0]}
  disparity:
    type: stereo
    from: cam
    layout: side-by-side
    calibration: calibration/stereo.yaml
    disparities: 64
  metres:
    type: depth
    from: disparity
  near:
    type: obstacles
    from: metres
    max_range: 8
  autopilot:
    type: mavlink
    from: near
    to: udp://127.0.0.1:14550
    autopilot: ardupilot
  colours:
    type: colormap
    from: {stage: metres, max_fps: 5}
    min: 0.4
    max: 8
    invert: true
  screen:
    type: display
    from: colours
    snapshot: ../out/depth.png
