# Lands a drone on a pad of two nested tags. docs/landing.md says how to print it.
name: landing
stages:
  cam:
    type: camera
    size: 640x480
    fallback: test # remove before flying, so that a missing camera is an error
    calibration: calibration/landing.yaml # replace with your camera's
    mount: {facing: down, position: [0, 0, 0]} # metres forward, right and down
  tags:
    type: apriltag
    from: cam
    family: tagCustom48h12
    tags:
      0: {size: 0.6} # 1 m across in all
      1: {size: 0.096} # in its middle, for the last metre
  autopilot:
    type: mavlink
    from: tags
    autopilot: ardupilot # or px4
    to: udp://127.0.0.1:14550 # or serial:///dev/ttyTHS1?baud=921600
