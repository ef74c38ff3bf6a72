name: blackbox
stages:
  cam:
    type: camera
    size: 1280x720
    fallback: test
  moves:
    type: motion
    from: cam
  events:
    type: blackbox
    from: [cam, moves]
    results_only: [moves]
    path: ../out/events/{time}.mcap
    trigger: moves
    before: 3s
    after: 2s
  small:
    type: resize
    from: {stage: cam, max_fps: 5}
    size: 640x360
  overview:
    type: blackbox
    from: small
    path: ../out/overview/{n}-{time}.mcap
    codec: jpeg
    quality: 80
