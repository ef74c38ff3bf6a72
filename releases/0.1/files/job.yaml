version: 1
name: front-camera
backend: auto
strict: false
fuse: true
x-picture: &picture {type: test, size: 640X480, fps: 30000/1001, live: no}
stages:
  screen:
    type: display
    from: {stage: small, memory: device, via: eglstream}
    window: never
    snapshot: out/last.png
  cam:
    <<: *picture
    format: NV12
    time_offset: -10ms
    mount: {facing: down, rotation: [0, 0, 90], position: [0.1, 0, 0]}
  rect:
    type: undistort
    from: {stage: cam, memory: Zero_Copy, queue: 2, on_full: wait, max_age: 1m}
    calibration: configs/calibration/flow.yaml
    on_error: stop
    watchdog: 1m
  small: {type: resize, from: rect, size: 320x180, filter: bilinear, fit: letterbox}
