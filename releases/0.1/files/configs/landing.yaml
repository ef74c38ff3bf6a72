name: landing
stages:
  cam:
    type: camera
    size: 640x480
    fallback: test
    calibration: calibration/landing.yaml
    mount: {facing: down, position: [0, 0, 0]}
  tags:
    type: apriltag
    from: cam
    family: tagCustom48h12
    tags:
      0: {size: 0.6}
      1: {size: 0.096}
  autopilot:
    type: mavlink
    from: tags
    autopilot: ardupilot
    to: udp://127.0.0.1:14550
