# Shows a network camera. It waits for one that is absent, and reconnects after a loss.
# Try: pipectl run configs/rtsp.yaml --set cam.url=rtsp://192.168.1.64:554/main
name: network-camera
stages:
  cam:
    type: rtsp
    url: rtsp://127.0.0.1:8554/cam
    # user: admin
    # password: ${CAMERA_PASSWORD}
  screen:
    type: display
    from: cam
    snapshot: ../out/rtsp.png # the last frame; paths are relative to this file
