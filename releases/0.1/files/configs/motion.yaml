name: motion
stages:
  cam:
    type: camera
    fallback: test
  moves:
    type: motion
    from: cam
  boxes:
    type: overlay
    from: moves
    text: Motion watch
  screen:
    type: display
    from: boxes
  save:
    type: images
    from: {stage: boxes, when: moves, max_fps: 1}
    path: ../out/motion/%05d.jpg
