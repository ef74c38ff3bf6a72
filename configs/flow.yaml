# Tells an autopilot how the ground moves, so that it holds its position without GPS. See docs/flow.md.
name: flow
stages:
  cam:
    type: camera
    size: 640x480
    fallback: test # remove before flying, so that a missing camera is an error
    calibration: calibration/flow.yaml # replace with your camera's
    mount: {facing: down} # with the image's top forward
  ground:
    type: flow
    from: cam
  autopilot:
    type: mavlink
    from: ground
    autopilot: ardupilot # or px4
    to: udp://127.0.0.1:14550 # or serial:///dev/ttyTHS1?baud=921600
  log:
    type: results
    from: ground
    path: ../out/flow.jsonl
