# Shows the frames of publish.yaml. Either may start first, or be killed and started again.
stages:
  cam:
    type: subscribe
    socket: /tmp/eglpipe-camera.sock
  screen:
    type: display
    from: cam
