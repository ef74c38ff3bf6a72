# An ideal pair of cameras 6 cm apart, as a Kalibr chain. It describes no real camera:
# distances are wrong until you replace it with a calibration of yours.
cam0:
  camera_model: pinhole
  intrinsics: [420, 420, 319.5, 239.5]
  distortion_model: radtan
  distortion_coeffs: [0, 0, 0, 0]
  resolution: [640, 480]
cam1:
  camera_model: pinhole
  intrinsics: [420, 420, 319.5, 239.5]
  distortion_model: radtan
  distortion_coeffs: [0, 0, 0, 0]
  resolution: [640, 480]
  T_cn_cnm1:
    - [1, 0, 0, -0.06]
    - [0, 1, 0, 0]
    - [0, 0, 1, 0]
    - [0, 0, 0, 1]
