name: record
stages:
  cam:
    type: camera
    fallback: test
  all:
    type: record
    from: cam
    path: ../out/all/{n}-{time}.mp4
    segment: 1m
    max_disk: 10G
  moves:
    type: motion
    from: cam
  clips:
    type: record
    from: cam
    path: ../out/clips/{time}.mp4
    trigger: moves
    before: 3s
    after: 5s
    max_disk: 2G
