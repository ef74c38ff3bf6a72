# A placeholder: an ideal camera that sees 67 degrees across. Do not fly with it.
image_width: 640
image_height: 480
camera_matrix:
  rows: 3
  cols: 3
  data: [480, 0, 319.5, 0, 480, 239.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0, 0, 0, 0, 0]
