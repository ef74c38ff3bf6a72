# Watches a fixed camera: boxes what moves, and saves a picture a second while anything does.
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
    from: moves # motion passes its input on, with the boxes
    text: Motion watch
  screen:
    type: display
    from: boxes
  save:
    type: images
    from: {stage: boxes, when: moves, max_fps: 1}
    path: ../out/motion/%05d.jpg # paths are relative to this file
