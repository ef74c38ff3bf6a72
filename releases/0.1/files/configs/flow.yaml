name: flow
stages:
  cam:
    type: camera
    size: 640x480
    fallback: test
    calibration: calibration/flow.yaml
    mount: {facing: down}
  ground:
    type: flow
    from: cam
  autopilot:
    type: mavlink
    from: ground
    autopilot: ardupilot
    to: udp://127.0.0.1:14550
  log:
    type: results
    from: ground
    path: ../out/flow.jsonl
