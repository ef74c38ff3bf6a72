name: wall
x-camera: &camera {type: camera, fallback: test}
stages:
  front: {<<: *camera, device: /dev/video0}
  back: {<<: *camera, device: /dev/video2}
  left: {<<: *camera, device: /dev/video4}
  right: {<<: *camera, device: /dev/video6}
  wall:
    type: mosaic
    from: [front, back, left, right]
    size: 1280x720
    labels: true
  clock:
    type: overlay
    from: wall
  screen:
    type: display
    from: clock
    snapshot: ../out/wall.png
