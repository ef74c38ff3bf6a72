name: network-camera
stages:
  cam:
    type: rtsp
    url: rtsp://127.0.0.1:8554/cam
  screen:
    type: display
    from: cam
    snapshot: ../out/rtsp.png
